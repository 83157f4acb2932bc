open Dtypes

let dtype_name : type a b. (a, b) dtype -> string = function
  | Float16 -> "float16"
  | BFloat16 -> "bfloat16"
  | Float32 -> "float32"
  | Float64 -> "float64"
  | Int8 -> "int8"
  | UInt8 -> "uint8"
  | Int16 -> "int16"
  | UInt16 -> "uint16"
  | Int32 -> "int32"
  | UInt32 -> "uint32"
  | Int64 -> "int64"
  | UInt64 -> "uint64"
  | Int -> "int"
  | NativeInt -> "nativeint"
  | Complex32 -> "complex32"
  | Complex64 -> "complex64"
  | Bool -> "bool"

let pp_element dtype formatter element =
  match Element.to_scalar dtype element with
  | Bool truth -> Format.pp_print_bool formatter truth
  | Int n -> Format.pp_print_int formatter n
  | Int64 n -> Format.fprintf formatter "%Ld" n
  | UInt64 n -> Format.fprintf formatter "%Lu" n
  | Float x -> Format.fprintf formatter "%g" x
  | Complex { re; im } -> Format.fprintf formatter "(%g%+gi)" re im

let pp_elements dtype shape formatter elements =
  let rec pp_part sizes formatter first =
    match sizes with
    | [] -> pp_element dtype formatter elements.(first)
    | size :: inner ->
        let step = List.fold_left ( * ) 1 inner in
        let pp_sep formatter () = Format.fprintf formatter (if inner = [] then ", " else ",@,") in
        let firsts = List.init size (fun index -> first + (index * step)) in
        Format.fprintf formatter "[@[<v>%a@]]" (Format.pp_print_list ~pp_sep (pp_part inner)) firsts
  in
  if Array.length elements = 0 then Format.pp_print_string formatter "[]" else pp_part (Array.to_list shape) formatter 0
