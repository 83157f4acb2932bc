include Raven_dtypes

type ('a, 'b) t = ('a, 'b) Nx.t
type float16_t = (float, float16_elt) t
type bfloat16_t = (float, bfloat16_elt) t
type float32_t = (float, float32_elt) t
type float64_t = (float, float64_elt) t
type int8_t = (int, int8_elt) t
type uint8_t = (int, uint8_elt) t
type int16_t = (int, int16_elt) t
type uint16_t = (int, uint16_elt) t
type int32_t = (int32, int32_elt) t
type int64_t = (int64, int64_elt) t
type complex32_t = (Complex.t, complex32_elt) t
type complex64_t = (Complex.t, complex64_elt) t
type bool_t = (bool, bool_elt) t
type std_int_t = (int, int_elt) t
type std_nativeint_t = (nativeint, nativeint_elt) t
type int4_t = (int, int4_elt) t
type uint4_t = (int, uint4_elt) t
type float8_e4m3_t = (float, float8_e4m3_elt) t
type float8_e5m2_t = (float, float8_e5m2_elt) t
type complex16_t = (Complex.t, complex16_elt) t
type qint8_t = (int, qint8_elt) t
type quint8_t = (int, quint8_elt) t
type index = Nx.index = I of int | L of int list | R of int * int | Rs of int * int * int | A | M of uint8_t | N
type fft_norm = Nx.fft_norm

include Guarded_nx

let guard = Raven_bridge.guard
let dtype x = Raven_bridge.foreign (Nx.dtype x)
let dtype_to_string = Raven_bridge.name
let pp_dtype formatter dtype = Format.pp_print_string formatter (dtype_to_string dtype)
let to_bigarray_ext = to_bigarray
let of_bigarray_ext = of_bigarray
let on_raw f x = guard (fun () -> Nx.of_raw (Nx.dtype x) (f (Nx.raw x)))

let data x =
  let reach size stride = Stdlib.max 0 ((size - 1) * stride) in
  let last = Array.fold_left ( + ) (offset x) (Array.map2 reach (shape x) (Raw.Tensor.strides (Nx.raw x))) in
  data (if size x = 0 then x else as_strided [| last + 1 |] [| 1 |] ~offset:0 x)

let eye ?m ?k dtype n = eye ~m:n ?k dtype (Option.value m ~default:n)
let concatenate ?axis = function [ only ] -> copy only | xs -> concatenate ?axis xs
let expand_dims axes x = expand_dims (Array.of_list axes) x

let array_split ~axis sections x =
  array_split ~axis (sections :> [ `Count of int | `Indices of int list ]) x

let flip ?axes x =
  let axes = Option.value axes ~default:(List.init (ndim x) Fun.id) in
  on_raw (fun raw -> List.fold_left (fun raw dim -> Raw.slice ~dim ~step:(-1) raw) raw axes) x

let tensordot ?axes a b =
  match axes with
  | None -> matmul a b
  | Some (first, second) -> tensordot ~axes:(Array.of_list first, Array.of_list second) a b

let arange dtype start stop step =
  if start = stop then invalid_arg "arange: the start is the stop";
  arange dtype start stop step

let slice indices x =
  let skips = function Rs (_, _, step) -> Stdlib.abs step > 1 | _ -> false in
  if List.exists skips indices then copy (slice indices x) else slice indices x

let matrix_transpose x = if ndim x < 2 then x else matrix_transpose x

let vdot a b =
  if size a = size b then vdot a b
  else
    let a, b = broadcasted a b in
    vdot a b

let outer a b = if ndim a = 0 || ndim b = 0 then ravel (outer a b) else outer a b
let qr ?(mode = `Complete) x = qr ~mode x
let fft ?axis ?n ?norm x = if size x = 0 && n = None then copy x else fft ?axis ?n ?norm x
let ifft ?axis ?n ?norm x = if size x = 0 && n = None then copy x else ifft ?axis ?n ?norm x
let cond ?p x = cond ?p:(p :> Nx.order option) x

(* Convolution and pooling, where the odd cell of `Same padding depends on the window. *)

type ('size, 'padding, 'a, 'b) convolution =
  ?groups:int -> ?stride:'size -> ?padding_mode:'padding -> ?dilation:'size -> ?fillvalue:'a -> ?bias:('a, 'b) t ->
  ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

type ('size, 'padding, 'rest) pooling =
  kernel_size:'size -> ?stride:'size -> ?dilation:'size -> ?padding_spec:'padding -> 'rest

type ('a, 'b) extreme = ?ceil_mode:bool -> ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * int32_t option

let one n = [| n |]
let two (a, b) = [| a; b |]

let window (make : Windows.maker) axes stride dilation padding =
  let padding = (padding :> Nx.padding option) in
  make ~odd_cell:First_if_even ?stride:(Option.map axes stride) ?dilation:(Option.map axes dilation) ?padding ()

let convolve axes count ?(groups = 1) ?stride ?padding_mode ?dilation ?fillvalue ?bias x kernel =
  let fill = Option.fold ~none:(Types.Int 0) ~some:(Element.to_scalar (Nx.dtype x)) fillvalue in
  let slide raw =
    let window = window (Windows.of_kernel count (Nx.raw kernel)) axes stride dilation padding_mode in
    Windows.convolve window ~groups ~fill ?bias:(Option.map Nx.raw bias) raw (Nx.raw kernel)
  in
  on_raw slide x

let pool axes size = window (Windows.of_pool (axes size)) axes

let average axes ~kernel_size ?stride ?dilation ?padding_spec ?(ceil_mode = false) ?(count_include_pad = true) x =
  on_raw (Windows.average (pool axes kernel_size stride dilation padding_spec) ~ceil_mode ~count_include_pad) x

let extreme which axes ~kernel_size ?stride ?dilation ?padding_spec ?(ceil_mode = false) ?(return_indices = false) x =
  let window = pool axes kernel_size stride dilation padding_spec in
  let values, indices = guard (fun () -> Windows.extreme which window ~ceil_mode (Nx.raw x)) in
  (Nx.of_raw (Nx.dtype x) values, if return_indices then Some (Nx.of_raw Int32 indices) else None)

let unpool axes values indices ~kernel_size ?stride ?dilation ?padding_spec ?output_size_opt:output_size () =
  let window = pool axes kernel_size stride dilation padding_spec in
  on_raw (fun raw -> Windows.unpool window ?output_size raw (Nx.raw indices)) values

let convolve1d ?groups = convolve one 1 ?groups
let convolve2d ?groups = convolve two 2 ?groups
let avg_pool1d ~kernel_size = average one ~kernel_size
let avg_pool2d ~kernel_size = average two ~kernel_size
let max_pool1d ~kernel_size = extreme `Max one ~kernel_size
let max_pool2d ~kernel_size = extreme `Max two ~kernel_size
let min_pool1d ~kernel_size = extreme `Min one ~kernel_size
let min_pool2d ~kernel_size = extreme `Min two ~kernel_size
let max_unpool1d values = unpool one values
let max_unpool2d values = unpool two values

let correlate1d ?groups ?stride ?padding_mode ?dilation ?fillvalue ?bias x kernel =
  guard (fun () -> Nx.correlate1d ?groups ?stride ?padding_mode ?dilation ?fillvalue ?bias x kernel)

let correlate2d ?groups ?stride ?padding_mode ?dilation ?fillvalue ?bias x kernel =
  guard (fun () -> Nx.correlate2d ?groups ?stride ?padding_mode ?dilation ?fillvalue ?bias x kernel)

module Infix = struct
  let ( + ) = add
  let ( - ) = sub
  let ( * ) = mul
  let ( / ) = div
  let ( ** ) = pow
  let ( lxor ) = bitwise_xor
  let ( lor ) = bitwise_or
  let ( land ) = bitwise_and
  let ( mod ) = mod_
  let ( ^ ) = logical_xor
  let ( && ) = logical_and
  let ( || ) = logical_or
  let ( @@ ) = matmul
  let ( +$ ) = add_s
  let ( -$ ) = sub_s
  let ( *$ ) = mul_s
  let ( /$ ) = div_s
  let ( **$ ) = pow_s
  let ( < ) = less
  let ( <= ) = less_equal
  let ( > ) = greater
  let ( >= ) = greater_equal
  let ( = ) = equal
  let ( <> ) = not_equal
  let ( ~- ) = logical_not
  let ( =$ ) = equal_s
  let ( <>$ ) = not_equal_s
  let ( <$ ) = less_s
  let ( >$ ) = greater_s
  let ( <=$ ) = less_equal_s
  let ( >=$ ) = greater_equal_s
  let ( % ) = mod_
  let ( %$ ) = mod_s
  let ( /@ ) = solve
  let ( **@ ) = matrix_power
  let ( <.> ) = dot
  let ( @= ) a b = concatenate ~axis:0 [ a; b ]
  let ( @|| ) a b = concatenate ~axis:1 [ a; b ]
  let ( .%{} ) x indices = get indices x
  let ( .%{}<- ) x indices value = set indices x value
  let ( .${} ) x indices = slice indices x
  let ( .${}<- ) x indices value = set_slice indices x value
end
