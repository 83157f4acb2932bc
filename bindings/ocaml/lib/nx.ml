include Dtypes

type ('a, 'b) t = ('a, 'b) Tagged.t = { dtype : ('a, 'b) dtype; raw : Types.tensor }
type mask = (int, uint8_elt) t
type indices = (int32, int32_elt) t
type float16_t = (float, float16_elt) t
type bfloat16_t = (float, bfloat16_elt) t
type float32_t = (float, float32_elt) t
type float64_t = (float, float64_elt) t
type int8_t = (int, int8_elt) t
type uint8_t = (int, uint8_elt) t
type int16_t = (int, int16_elt) t
type uint16_t = (int, uint16_elt) t
type int32_t = (int32, int32_elt) t
type uint32_t = (int32, uint32_elt) t
type int64_t = (int64, int64_elt) t
type uint64_t = (int64, uint64_elt) t
type complex32_t = (Complex.t, complex32_elt) t
type complex64_t = (Complex.t, complex64_elt) t
type bool_t = (bool, bool_elt) t
type std_int_t = (int, int_elt) t
type std_nativeint_t = (nativeint, nativeint_elt) t

let raw x = x.raw
let raws xs = List.map raw xs

let of_raw dtype raw =
  let code = Element.code dtype in
  { dtype; raw = (if Raw.Tensor.dtype raw = code then raw else Raw.to_dtype ~dtype:code raw) }

let named = Trace.with_context
let fail = Element.fail

(* Each function is one of these: a name for the trace, the result's dtype, and the work on raw tensors. *)
let make name dtype body = named name (fun () -> of_raw dtype (body ()))
let convert name dtype f x = make name dtype (fun () -> f x.raw)
let unary name f x = convert name x.dtype f x
let binary name f a b = make name a.dtype (fun () -> f a.raw b.raw)
let pair name (a, b) f x = named name (fun () -> let first, second = f x.raw in (of_raw a first, of_raw b second))
let several name f x = named name (fun () -> List.map (of_raw x.dtype) (f x.raw))

let joined name f = function
  | [] -> fail Argument "%s: there are no tensors" name
  | first :: _ as xs -> make name first.dtype (fun () -> f (raws xs))

let number x value = Element.to_scalar x.dtype value
let operand x value = Raw.Tensor.from_scalar (number x value)

(* Properties *)

let dtype x = x.dtype
let shape x = Raw.Tensor.shape x.raw
let dims = shape
let ndim x = Array.length (shape x)
let numel x = Raw.Tensor.numel x.raw
let strides x = Array.map (( * ) (Element.size x.dtype)) (Raw.Tensor.strides x.raw)
let size = numel
let dim axis x = Raw.Tensor.size ~dim:axis x.raw
let itemsize x = Element.size x.dtype
let nbytes x = numel x * itemsize x
let offset x = Raw.Tensor.storage_offset x.raw
let is_c_contiguous x = Raw.Tensor.is_contiguous x.raw

let position name rank axis =
  if axis < -rank || axis >= rank then fail Index "%s: axis %d is out of range for rank %d" name axis rank;
  (axis + rank) mod rank

let stride axis x = (strides x).(position "stride" (ndim x) axis)
let axes_or_all axes x = match axes with Some axes -> axes | None -> Array.init (ndim x) Fun.id

(* Creation *)

let fresh name dtype f = make name dtype (fun () -> f (Element.code dtype))
let create dtype shape elements = make "create" dtype (fun () -> Raw.reshape ~shape (Element.of_array dtype elements))

let init dtype shape f =
  let indices flat = snd (Array.fold_right (fun size (rest, found) -> (rest / size, (rest mod size) :: found)) shape (flat, [])) in
  make "init" dtype @@ fun () ->
  let count = Raw.Tensor.numel (Raw.expand ~size:shape (Raw.empty [||])) in
  Raw.reshape ~shape (Element.of_array dtype (Array.init count (fun flat -> f (Array.of_list (indices flat)))))

let empty dtype shape = fresh "empty" dtype (fun dtype -> Raw.empty ~dtype shape)
let zeros dtype shape = fresh "zeros" dtype (fun dtype -> Raw.zeros ~dtype shape)
let ones dtype shape = fresh "ones" dtype (fun dtype -> Raw.ones ~dtype shape)
let filled name dtype size value = fresh name dtype (fun code -> Raw.full ~dtype:code ~size (Element.to_scalar dtype value))
let full dtype shape value = filled "full" dtype shape value
let scalar dtype value = filled "scalar" dtype [||] value
let full_like x value = filled "full_like" x.dtype (shape x) value
let scalar_like x value = filled "scalar_like" x.dtype [||] value
let empty_like x = unary "empty_like" (fun x -> Raw.empty_like x) x
let zeros_like x = unary "zeros_like" (fun x -> Raw.zeros_like x) x
let ones_like x = unary "ones_like" (fun x -> Raw.ones_like x) x
let identity dtype n = fresh "identity" dtype (fun dtype -> Raw.eye ~dtype n)

let eye ?m ?(k = 0) dtype n =
  fresh "eye" dtype @@ fun dtype ->
  let matrix = Raw.zeros ~dtype [| n; Option.value m ~default:n |] in
  Raw.fill_ (Raw.diagonal ~offset:k matrix) (Int 1);
  matrix

(* An empty range is no error. *)
let range name dtype is_empty start stop step =
  make name dtype (fun () -> Raw.arange_step ~dtype:(if Element.is_integer dtype then I64 else F64) start (if is_empty then start else stop) step)

let arange dtype start stop step = range "arange" dtype (compare stop start * compare step 0 < 0) (Int start) (Int stop) (Int step)
let arange_f dtype start stop step = range "arange_f" dtype ((stop -. start) *. step < 0.) (Float start) (Float stop) (Float step)

let spaced ?(endpoint = true) start stop count =
  Raw.linspace ~dtype:F64 ~steps:(if endpoint then count else count + 1) (Float start) (Float stop)
  |> Raw.narrow ~dim:0 ~start:0 ~length:count

let linspace dtype ?endpoint start stop count = make "linspace" dtype (fun () -> spaced ?endpoint start stop count)

let logspace dtype ?endpoint ?(base = 10.) start stop count =
  make "logspace" dtype (fun () -> Raw.scalar_pow (Float base) (spaced ?endpoint start stop count))

let geomspace dtype ?endpoint start stop count =
  if not (start > 0. && stop > 0.) then fail Argument "geomspace: the ends, %g and %g, must be positive" start stop;
  make "geomspace" dtype (fun () -> Raw.exp (spaced ?endpoint (log start) (log stop) count))

let meshgrid ?(indexing = `xy) x y =
  let indexing = match indexing with `xy -> `Xy | `ij -> `Ij in
  let grids x = let both = Raw.meshgrid_indexed ~indexing [ x; y.raw ] in (List.nth both 0, List.nth both 1) in
  pair "meshgrid" (x.dtype, x.dtype) grids x

let diag ?k x = unary "diag" (Raw.diag ?diagonal:k) x
let tril ?k x = unary "tril" (Raw.tril ?diagonal:k) x
let triu ?k x = unary "triu" (Raw.triu ?diagonal:k) x

let seeded seed = Option.map (fun seed -> Raw.Generator.create (Int64.of_int seed)) seed
let rand dtype ?seed shape = fresh "rand" dtype (fun dtype -> Raw.rand_using ?generator:(seeded seed) ~dtype shape)
let randn dtype ?seed shape = fresh "randn" dtype (fun dtype -> Raw.randn_using ?generator:(seeded seed) ~dtype shape)

let randint dtype ?seed ?(high = 10) size low =
  fresh "randint" dtype (fun dtype -> Raw.randint_from_using ?generator:(seeded seed) ~dtype ~low ~high ~size ())

(* Conversion *)

let cast dtype x = convert "cast" dtype (Raw.to_dtype ~copy:true ~dtype:(Element.code dtype)) x
let astype dtype x = convert "astype" dtype (Raw.to_dtype ~copy:true ~dtype:(Element.code dtype)) x
let contiguous x = unary "contiguous" (fun x -> Raw.contiguous x) x
let copy x = unary "copy" (Raw.copied ~memory_format:Contiguous) x
let detach x = unary "detach" Raw.detach x
let to_array x = Element.to_array x.dtype x.raw
let to_bigarray x = Element.to_bigarray x.dtype x.raw
let data x = Bigarray.reshape_1 (to_bigarray x) (numel x)

let of_bigarray array =
  make "of_bigarray" (Element.of_kind (Bigarray.Genarray.kind array)) (fun () -> Element.of_bigarray array)

let blit source destination =
  if shape source <> shape destination then fail Shape "blit: the shapes differ";
  named "blit" (fun () -> Raw.copy_ destination.raw source.raw)

let updating name f x = named name (fun () -> f x.raw; x)
let fill value x = updating "fill" (fun raw -> Raw.fill_ raw (number x value)) x

(* Arithmetic *)

let rounding x = if Element.is_integer x.dtype then Some `Trunc else None
let with_number name f x value = unary name (fun raw -> f raw (operand x value)) x
let in_place name f x other = updating name (fun raw -> f raw other.raw) x
let in_place_with_number name f x value = updating name (fun raw -> f raw (operand x value)) x
let plus a b = Raw.add a b
let minus a b = Raw.sub a b
let over x = Raw.div_rounded ?rounding_mode:(rounding x)
let plus_ a b = Raw.add_ a b
let minus_ a b = Raw.sub_ a b
let over_ x = Raw.div_rounded_ ?rounding_mode:(rounding x)
let maximum_ a b = Raw.copy_ a (Raw.maximum a b)
let minimum_ a b = Raw.copy_ a (Raw.minimum a b)
let add a b = binary "add" plus a b
let sub a b = binary "sub" minus a b
let mul a b = binary "mul" Raw.mul a b
let div a b = binary "div" (over a) a b
let pow a b = binary "pow" Raw.pow a b
let mod_ a b = binary "mod" Raw.fmod a b
let maximum a b = binary "maximum" Raw.maximum a b
let minimum a b = binary "minimum" Raw.minimum a b
let add_s a value = with_number "add_s" plus a value
let sub_s a value = with_number "sub_s" minus a value
let mul_s a value = with_number "mul_s" Raw.mul a value
let div_s a value = with_number "div_s" (over a) a value
let pow_s a value = with_number "pow_s" Raw.pow a value
let mod_s a value = with_number "mod_s" Raw.fmod a value
let maximum_s a value = with_number "maximum_s" Raw.maximum a value
let minimum_s a value = with_number "minimum_s" Raw.minimum a value
let iadd a b = in_place "iadd" plus_ a b
let isub a b = in_place "isub" minus_ a b
let imul a b = in_place "imul" Raw.mul_ a b
let idiv a b = in_place "idiv" (over_ a) a b
let ipow a b = in_place "ipow" Raw.pow_ a b
let imaximum a b = in_place "imaximum" maximum_ a b
let iminimum a b = in_place "iminimum" minimum_ a b
let iadd_s a value = in_place_with_number "iadd_s" plus_ a value
let isub_s a value = in_place_with_number "isub_s" minus_ a value
let imul_s a value = in_place_with_number "imul_s" Raw.mul_ a value
let idiv_s a value = in_place_with_number "idiv_s" (over_ a) a value
let ipow_s a value = in_place_with_number "ipow_s" Raw.pow_ a value
let imaximum_s a value = in_place_with_number "imaximum_s" maximum_ a value
let iminimum_s a value = in_place_with_number "iminimum_s" minimum_ a value
let rmaximum_s value a = with_number "rmaximum_s" Raw.maximum a value
let rminimum_s value a = with_number "rminimum_s" Raw.minimum a value
let number_first name f value x = unary name (f (operand x value)) x
let radd_s value x = number_first "radd_s" plus value x
let rsub_s value x = number_first "rsub_s" minus value x
let rmul_s value x = number_first "rmul_s" Raw.mul value x
let rdiv_s value x = number_first "rdiv_s" (over x) value x
let rpow_s value x = number_first "rpow_s" Raw.pow value x
let rmod_s value x = number_first "rmod_s" Raw.fmod value x
let imod a b = in_place "imod" Raw.fmod_ a b
let imod_s a value = in_place_with_number "imod_s" Raw.fmod_ a value

(* Functions of each element *)

(* PyTorch would work on integers in single precision. *)
let exactly x = if Element.is_integer x.dtype then Raw.to_dtype ~dtype:F64 x.raw else x.raw
let real name f x = make name x.dtype (fun () -> f (exactly x))
let neg x = unary "neg" Raw.neg x
let abs x = unary "abs" Raw.abs x
let sign x = unary "sign" Raw.sgn x
let square x = unary "square" Raw.square x
let ceil x = unary "ceil" Raw.ceil x
let floor x = unary "floor" Raw.floor x
let relu x = unary "relu" Raw.relu x
let sqrt x = real "sqrt" Raw.sqrt x
let rsqrt x = real "rsqrt" Raw.rsqrt x
let recip x = real "recip" Raw.reciprocal x
let exp x = real "exp" Raw.exp x
let exp2 x = real "exp2" Raw.exp2 x
let log x = real "log" Raw.log x
let log2 x = real "log2" Raw.log2 x
let sin x = real "sin" Raw.sin x
let cos x = real "cos" Raw.cos x
let tan x = real "tan" Raw.tan x
let asin x = real "asin" Raw.asin x
let acos x = real "acos" Raw.acos x
let atan x = real "atan" Raw.atan x
let sinh x = real "sinh" Raw.sinh x
let cosh x = real "cosh" Raw.cosh x
let tanh x = real "tanh" Raw.tanh x
let asinh x = real "asinh" Raw.asinh x
let acosh x = real "acosh" Raw.acosh x
let atanh x = real "atanh" Raw.atanh x
let sigmoid x = real "sigmoid" Raw.sigmoid x
let log_sigmoid x = real "log_sigmoid" Raw.log_sigmoid x
let trunc x = unary "trunc" Raw.trunc x
let erf x = unary "erf" Raw.erf x
let atan2 y x = binary "atan2" Raw.atan2 y x
let hypot a b = make "hypot" a.dtype (fun () -> Raw.hypot (exactly a) (exactly b))

let round x =
  let away x = Raw.choose (Raw.eq_scalar (Raw.abs (Raw.frac x)) (Float 0.5)) (Raw.add (Raw.trunc x) (Raw.sign x)) (Raw.round x) in
  unary "round" (if Element.is_integer x.dtype then Raw.round else away) x

let lerp a b weight = binary "lerp" (fun a b -> Raw.addcmul a (Raw.sub b a) weight.raw) a b

let lerp_scalar_weight a b weight =
  binary "lerp_scalar_weight" (fun first last -> Raw.addcmul first (Raw.sub last first) (operand a weight)) a b

let limited name ?min ?max x =
  let limit raw = Raw.clamp ?min:(Option.map (number x) min) ?max:(Option.map (number x) max) raw in
  unary name (if Option.is_none min && Option.is_none max then Fun.id else limit) x

let clamp ?min ?max x = limited "clamp" ?min ?max x
let clip ?min ?max x = limited "clip" ?min ?max x

let softmax ?(axes = [| -1 |]) x =
  let across x = Raw.exp (Raw.sub x (Raw.logsumexp ~keepdim:true ~dim:axes x)) in
  unary "softmax" (match axes with [| dim |] -> fun x -> Raw.softmax ~dim x | _ -> across) x

(* Activations *)

let relu6 x = unary "relu6" Raw.relu6 x
let silu x = unary "silu" Raw.silu x
let hard_silu x = unary "hard_silu" Raw.hardswish x
let hard_tanh x = unary "hard_tanh" (fun x -> Raw.hardtanh x) x
let selu x = unary "selu" Raw.selu x
let mish x = unary "mish" Raw.mish x
let softplus x = unary "softplus" (Raw.softplus ~threshold:(Int 40)) x
let softsign x = unary "softsign" (fun x -> Raw.div x (Raw.add_scalar (Raw.abs x) (Int 1))) x
let gelu x = unary "gelu" (fun x -> Raw.gelu x) x
let gelu_approx x = unary "gelu_approx" (Raw.gelu ~approximate:`Tanh) x
let elu ?(alpha = 1.) x = unary "elu" (Raw.elu ~alpha:(Float alpha)) x
let leaky_relu ?(negative_slope = 0.01) x = unary "leaky_relu" (Raw.leaky_relu ~negative_slope:(Float negative_slope)) x

let hard_sigmoid ?(alpha = 1. /. 6.) ?(beta = 0.5) x =
  let line x = Raw.add_scalar (Raw.mul_scalar x (Float alpha)) (Float beta) in
  unary "hard_sigmoid" (fun x -> Raw.clamp ~min:(Int 0) ~max:(Int 1) (line x)) x

(* Bits, logic and comparison *)

let bitwise_and a b = binary "bitwise_and" Raw.bitwise_and a b
let bitwise_or a b = binary "bitwise_or" Raw.bitwise_or a b
let bitwise_xor a b = binary "bitwise_xor" Raw.bitwise_xor a b
let logical_and a b = binary "logical_and" Raw.logical_and a b
let logical_or a b = binary "logical_or" Raw.logical_or a b
let logical_xor a b = binary "logical_xor" Raw.logical_xor a b
let bitwise_not x = unary "bitwise_not" Raw.bitwise_not x
let invert x = unary "invert" Raw.bitwise_not x
let logical_not x = unary "logical_not" Raw.logical_not x

let shifted name f x bits =
  if bits < 0 then fail Argument "%s: the shift, %d, is negative" name bits;
  unary name (fun x -> f x (Types.Int bits)) x

let lshift x bits = shifted "lshift" Raw.bitwise_left_shift_scalar x bits
let rshift x bits = shifted "rshift" Raw.bitwise_right_shift_scalar x bits
let compared name f a b = make name UInt8 (fun () -> f a.raw b.raw)
let cmplt a b = compared "cmplt" Raw.lt a b
let cmpeq a b = compared "cmpeq" Raw.eq a b
let cmpne a b = compared "cmpne" Raw.ne a b
let less a b = compared "less" Raw.lt a b
let less_equal a b = compared "less_equal" Raw.le a b
let greater a b = compared "greater" Raw.gt a b
let greater_equal a b = compared "greater_equal" Raw.ge a b
let equal a b = compared "equal" Raw.eq a b
let not_equal a b = compared "not_equal" Raw.ne a b
let cmple a b = compared "cmple" Raw.le a b
let cmpgt a b = compared "cmpgt" Raw.gt a b
let cmpge a b = compared "cmpge" Raw.ge a b
let compared_with_number name f x value = make name UInt8 (fun () -> f x.raw (operand x value))
let less_s x value = compared_with_number "less_s" Raw.lt x value
let less_equal_s x value = compared_with_number "less_equal_s" Raw.le x value
let greater_s x value = compared_with_number "greater_s" Raw.gt x value
let greater_equal_s x value = compared_with_number "greater_equal_s" Raw.ge x value
let equal_s x value = compared_with_number "equal_s" Raw.eq x value
let not_equal_s x value = compared_with_number "not_equal_s" Raw.ne x value
let isnan x = convert "isnan" UInt8 Raw.isnan x
let isinf x = convert "isinf" UInt8 Raw.isinf x
let isfinite x = convert "isfinite" UInt8 Raw.isfinite x
let where mask a b = binary "where" (fun a b -> Raw.choose (Raw.to_dtype ~dtype:Boolean mask.raw) a b) a b

let array_equal a b =
  let all_equal a b = try Raw.all (Raw.eq a b) with Types.Error (Shape, _) -> Raw.zeros [||] in
  compared "array_equal" all_equal a b

(* Reductions and sorting *)

(* To PyTorch no axes means all of them, so that case reduces over a new one. *)
let reduced name ?axes ?(keepdims = false) f x =
  match axes_or_all axes x with
  | [||] -> unary name (fun x -> f [| -1 |] false (Raw.unsqueeze ~dim:(-1) x)) x
  | axes -> unary name (f axes keepdims) x

let sum ?axes ?keepdims x = reduced "sum" ?axes ?keepdims (fun dim keepdim x -> Raw.sum_dims ~dim ~keepdim x) x
let max ?axes ?keepdims x = reduced "max" ?axes ?keepdims (fun dim keepdim -> Raw.amax ~dim ~keepdim) x
let min ?axes ?keepdims x = reduced "min" ?axes ?keepdims (fun dim keepdim -> Raw.amin ~dim ~keepdim) x

let mean ?axes ?keepdims x =
  reduced "mean" ?axes ?keepdims (fun dim keepdim -> Raw.mean_dims ~dim ~keepdim ~dtype:(Element.code x.dtype)) x

let prod ?axes ?keepdims x =
  let product dims keepdim x =
    let kept = Array.fold_left (fun x dim -> Raw.prod_dim ~keepdim:true ~dim x) x dims in
    if keepdim then kept else Raw.squeeze_dims ~dim:dims kept
  in
  reduced "prod" ?axes ?keepdims product x

let tested name f ?axes ?keepdims x = of_raw UInt8 (reduced name ?axes ?keepdims f (of_raw Bool x.raw)).raw
let all ?axes ?keepdims x = tested "all" (fun dim keepdim -> Raw.all_dims ~dim ~keepdim) ?axes ?keepdims x
let any ?axes ?keepdims x = tested "any" (fun dim keepdim -> Raw.any_dims ~dim ~keepdim) ?axes ?keepdims x

let running name f ?axis x =
  let through_all raw = Raw.reshape ~shape:(shape x) (f 0 (Raw.ravel raw)) in
  unary name (Option.fold axis ~some:f ~none:through_all) x

let cumsum ?axis x = running "cumsum" (fun dim x -> Raw.cumsum ~dim x) ?axis x
let cumprod ?axis x = running "cumprod" (fun dim x -> Raw.cumprod ~dim x) ?axis x
let cummax ?axis x = running "cummax" (fun dim x -> fst (Raw.cummax ~dim x)) ?axis x
let cummin ?axis x = running "cummin" (fun dim x -> fst (Raw.cummin ~dim x)) ?axis x

let spread name f ?axes ?keepdims ?(ddof = 0) x =
  let widened raw = if Element.is_integer x.dtype then Raw.to_dtype ~dtype:F64 raw else raw in
  reduced name ?axes ?keepdims (fun dim keepdim raw -> f ?dim:(Some dim) ?correction:(Some (Types.Int ddof)) ?keepdim:(Some keepdim) (widened raw)) x

let var ?axes ?keepdims ?ddof x = spread "var" Raw.var_corrected ?axes ?keepdims ?ddof x
let std ?axes ?keepdims ?ddof x = spread "std" Raw.std_corrected ?axes ?keepdims ?ddof x
let argmax ?axis ?keepdims x = convert "argmax" Int32 (Raw.argmax ?dim:axis ?keepdim:keepdims) x
let argmin ?axis ?keepdims x = convert "argmin" Int32 (Raw.argmin ?dim:axis ?keepdim:keepdims) x

let sorted ?(descending = false) ?(axis = -1) x raw =
  if descending && not (Element.is_integer x.dtype) then
    (* PyTorch counts NaN as the largest. *)
    let order = Raw.argsort ~dim:axis (Raw.neg raw) in
    (Raw.gather ~dim:axis raw order, order)
  else Raw.sort ~dim:axis ~descending raw

let sort ?descending ?axis x = pair "sort" (x.dtype, Int32) (sorted ?descending ?axis x) x
let argsort ?descending ?axis x = convert "argsort" Int32 (fun raw -> snd (sorted ?descending ?axis x raw)) x

(* Shapes *)

let reshape shape x = unary "reshape" (Raw.reshape ~shape) x
let expand size x = unary "expand" (fun x -> Raw.expand ~size x) x
let broadcast_to size x = unary "broadcast_to" (Raw.broadcast_to ~size) x
let ravel x = unary "ravel" Raw.ravel x
let unflatten dim sizes x = unary "unflatten" (Raw.unflatten ~dim ~sizes) x

let flatten ?start_dim ?end_dim x = unary "flatten" (Raw.flatten ?start_dim ?end_dim) x
let as_strided size stride ~offset x = unary "as_strided" (Raw.as_strided ~size ~stride ~storage_offset:offset) x

let broadcasted ?(reverse = false) a b =
  let both raw = match Raw.broadcast_tensors [ raw; b.raw ] with [ a; b ] -> (a, b) | _ -> assert false in
  let a, b = pair "broadcasted" (a.dtype, a.dtype) both a in
  if reverse then (b, a) else (a, b)

let broadcast_arrays xs =
  named "broadcast_arrays" (fun () -> List.map2 (fun x raw -> { x with raw }) xs (Raw.broadcast_tensors (raws xs)))

let squeeze ?axes x =
  let check dim =
    let size = Raw.Tensor.size ~dim x.raw in
    if size <> 1 then fail Shape "squeeze: axis %d has the size %d, not 1" dim size
  in
  Option.iter (Array.iter check) axes;
  unary "squeeze" (match axes with Some dim -> Raw.squeeze_dims ~dim | None -> Raw.squeeze) x

let with_axes name axes x =
  let dims = List.sort_uniq compare (List.map (position name (ndim x + Array.length axes)) (Array.to_list axes)) in
  if List.length dims < Array.length axes then fail Argument "%s: an axis appears twice" name;
  unary name (fun x -> List.fold_left (fun x dim -> Raw.unsqueeze ~dim x) x dims) x

let unsqueeze ?axes x =
  match axes with Some axes -> with_axes "unsqueeze" axes x | None -> fail Argument "unsqueeze: no axes were given"

let expand_dims axes x = with_axes "expand_dims" axes x
let squeeze_axis axis x = named "squeeze_axis" (fun () -> squeeze ~axes:[| axis |] x)
let unsqueeze_axis axis x = with_axes "unsqueeze_axis" [| axis |] x

let transpose ?axes x =
  let rank = ndim x in
  unary "transpose" (Raw.permute ~dims:(Option.value axes ~default:(Array.init rank (fun i -> rank - 1 - i)))) x

let moveaxis source destination x = unary "moveaxis" (Raw.moveaxis ~source ~destination) x
let swapaxes axis0 axis1 x = unary "swapaxes" (Raw.swapaxes ~axis0 ~axis1) x
let flip ?axes x = unary "flip" (Raw.flip ~dims:(axes_or_all axes x)) x
let roll ?axis shift x = unary "roll" (Raw.roll ?dims:(Option.map (Array.make 1) axis) ~shifts:[| shift |]) x

let check_pairs name pairs x =
  if Array.length pairs <> ndim x then fail Shape "%s: %d pairs do not fit rank %d" name (Array.length pairs) (ndim x);
  if Array.exists (fun (a, b) -> a < 0 || b < 0) pairs then fail Argument "%s: an amount is negative" name

let pad pairs value x =
  check_pairs "pad" pairs x;
  unary "pad" (Windows.pad pairs (number x value)) x

let shrink pairs x =
  check_pairs "shrink" pairs x;
  let narrow (dim, x) (start, stop) = (dim + 1, Raw.narrow ~dim ~start ~length:(stop - start) x) in
  unary "shrink" (fun x -> snd (Array.fold_left narrow (0, x) pairs)) x

let tile dims x = unary "tile" (Raw.tile ~dims) x
let repeat ?axis repeats x = unary "repeat" (fun x -> Raw.repeat_interleave ?dim:axis ~repeats x) x

let concatenate ?axis xs =
  joined "concatenate" (fun xs -> match axis with Some dim -> Raw.cat ~dim xs | None -> Raw.cat (List.map Raw.ravel xs)) xs

let stack ?axis xs = joined "stack" (Raw.stack ?dim:axis) xs
let vstack xs = joined "vstack" Raw.vstack xs
let hstack xs = joined "hstack" Raw.hstack xs
let dstack xs = joined "dstack" Raw.dstack xs

let split ~axis sections x =
  let size = Raw.Tensor.size ~dim:axis x.raw in
  if sections < 1 || size mod sections <> 0 then fail Shape "split: %d does not divide into %d equal parts" size sections;
  several "split" (Raw.tensor_split ~dim:axis ~sections) x

let array_split ~axis sections x =
  match sections with
  | `Count sections -> several "array_split" (Raw.tensor_split ~dim:axis ~sections) x
  | `Indices indices -> several "array_split" (Raw.tensor_split_at ~dim:axis ~indices:(Array.of_list indices)) x

(* Indexing *)

type index = I of int | L of int list | R of int * int | Rs of int * int * int | A | M of mask | N

let steps =
  List.map (function
    | I index -> Indexing.At index | L indices -> Among indices | A -> All | M mask -> Mask mask.raw | N -> New
    | R (start, stop) -> Range (start, stop, 1) | Rs (start, stop, step) -> Range (start, stop, step))

let at = List.map (fun index -> Indexing.At index)
let slice indices x = unary "slice" (Indexing.get (steps indices)) x
let set_slice indices x value = named "set_slice" (fun () -> Indexing.set (steps indices) x.raw value.raw)
let get indices x = unary "get" (Indexing.get (at indices)) x
let set indices x value = named "set" (fun () -> Indexing.set (at indices) x.raw value.raw)
let item indices x = Element.item x.dtype (Indexing.get (at indices) x.raw)
let set_item indices value x = Raw.fill_ (Raw.view ~size:[||] (Indexing.get (at indices) x.raw)) (number x value)

let within mode size indices =
  match mode with
  | `raise -> indices
  | `wrap -> Raw.remainder_scalar indices (Int size)
  | `clip -> Raw.clamp ~min:(Int 0) ~max:(Int (size - 1)) indices

let only_at dim indices = List.init dim (fun _ -> None) @ [ Some indices ]

let take ?axis ?(mode = `raise) indices x =
  let along dim x = Raw.index x (only_at dim (within mode (Raw.Tensor.size ~dim x) indices.raw)) in
  unary "take" (match axis with Some axis -> along (position "take" (ndim x) axis) | None -> fun x -> along 0 (Raw.ravel x)) x

let put ?axis ~indices ~values ?(mode = `raise) x =
  named "put" @@ fun () ->
  match axis with
  | Some axis -> Raw.index_put_ x.raw (only_at (position "put" (ndim x) axis) (within mode (dim axis x) indices.raw)) values.raw
  | None ->
      let places = Raw.to_dtype ~dtype:I64 (within mode (numel x) indices.raw) in
      Raw.put_ x.raw places (if numel values = numel indices then values.raw else Raw.broadcast_to ~size:(shape indices) values.raw)

let put_along_axis ~axis ~indices ~values x =
  named "put_along_axis" @@ fun () ->
  let axis = position "put_along_axis" (ndim x) axis in
  if ndim indices <> ndim x then fail Shape "put_along_axis: the indices have rank %d, not %d" (ndim indices) (ndim x);
  let size = Array.mapi (fun other size -> if other = axis then dim axis indices else size) (shape x) in
  let places = Raw.to_dtype ~dtype:I64 indices.raw in
  let from_start = Raw.choose (Raw.lt_scalar places (Int 0)) (Raw.add_scalar places (Int (dim axis x))) places in
  Raw.scatter_ ~dim:axis x.raw (Raw.broadcast_to ~size from_start) (Raw.broadcast_to ~size values.raw)

let truth condition = Raw.to_dtype ~dtype:Boolean condition.raw

let compress ?axis ~condition x =
  let along dim raw = Raw.index raw (only_at dim (Raw.ravel (truth condition))) in
  unary "compress" (match axis with Some axis -> along (position "compress" (ndim x) axis) | None -> fun x -> along 0 (Raw.ravel x)) x

let extract ~condition x =
  if shape condition <> shape x then fail Shape "extract: the shapes differ";
  unary "extract" (fun x -> Raw.masked_select x (truth condition)) x

let argwhere x = convert "argwhere" Int32 Raw.argwhere x
let nonzero x = named "nonzero" (fun () -> Array.of_list (List.map (of_raw Int32) (Raw.unbind ~dim:1 (Raw.argwhere x.raw))))

let take_along_axis ~axis indices x =
  unary "take_along_axis" (fun x -> Raw.take_along_dim ~dim:axis x (Raw.to_dtype ~dtype:I64 indices.raw)) x

let one_hot ~num_classes x =
  if not (Element.is_integer x.dtype) then fail Dtype "one_hot: the indices must be integers";
  convert "one_hot" UInt8 (fun x -> Raw.eq (Raw.unsqueeze ~dim:(-1) (Raw.to_dtype ~dtype:I64 x)) (Raw.arange (Int num_classes))) x

(* Products *)

let matmul a b = binary "matmul" Raw.matmul a b
let inner a b = binary "inner" Raw.inner a b
let kron a b = binary "kron" Raw.kron a b
let vdot a b = binary "vdot" (fun a b -> Raw.vdot (Raw.ravel a) (Raw.ravel b)) a b
let outer a b = binary "outer" (fun a b -> Raw.outer (Raw.ravel a) (Raw.ravel b)) a b
let vecdot ?axis a b = binary "vecdot" (Raw.linalg_vecdot ?dim:axis) a b
let cross ?axis a b = binary "cross" (Raw.linalg_cross ?dim:axis) a b

let dot a b =
  let contract = Raw.tensordot ~dims_self:[| -1 |] ~dims_other:[| Stdlib.max 0 (ndim b - 2) |] in
  binary "dot" (if ndim a = 0 || ndim b = 0 then Raw.mul else contract) a b

let tensordot ?(axes = ([| -2; -1 |], [| 0; 1 |])) a b =
  binary "tensordot" (Raw.tensordot ~dims_self:(fst axes) ~dims_other:(snd axes)) a b

let einsum equation xs = joined "einsum" (fun xs -> Raw.einsum ~equation xs) (Array.to_list xs)
let multi_dot xs = joined "multi_dot" Raw.linalg_multi_dot (Array.to_list xs)
let matrix_power x n = unary "matrix_power" (Raw.linalg_matrix_power ~n) x
let matrix_transpose x = unary "matrix_transpose" Raw.mt x

let diagonal ?offset ?axis1 ?axis2 x = unary "diagonal" (Raw.linalg_diagonal ?offset ?dim1:axis1 ?dim2:axis2) x
let trace ?offset x = unary "trace" (fun x -> Raw.sum_dims ~dim:[| -1 |] (Raw.linalg_diagonal ?offset x)) x

(* Linear algebra *)

type order = [ `Fro | `Nuc | `One | `Two | `Inf | `NegOne | `NegTwo | `NegInf | `P of float ]

let by_order ~named ~numbered : order option -> _ = function
  | None -> numbered None
  | Some `Fro -> named `Fro | Some `Nuc -> named `Nuc
  | Some `One -> numbered (Some 1.) | Some `NegOne -> numbered (Some (-1.))
  | Some `Two -> numbered (Some 2.) | Some `NegTwo -> numbered (Some (-2.))
  | Some `Inf -> numbered (Some infinity) | Some `NegInf -> numbered (Some neg_infinity)
  | Some (`P p) -> numbered (Some p)

let scalar_of = Option.map (fun p -> Types.Float p)

let norm ?ord ?axes:dim ?keepdims:keepdim x =
  let named ord x = Raw.linalg_norm_str ?dim ?keepdim ~ord x in
  unary "norm" (by_order ord ~named ~numbered:(fun p x -> Raw.linalg_norm ?ord:(scalar_of p) ?dim ?keepdim x)) x

let cond ?p x =
  unary "cond" (by_order p ~named:(fun p -> Raw.linalg_cond_str ~p) ~numbered:(fun p -> Raw.linalg_cond ?p:(scalar_of p))) x

let cholesky ?upper x = unary "cholesky" (Raw.linalg_cholesky ?upper) x
let qr ?mode x = pair "qr" (x.dtype, x.dtype) (Raw.linalg_qr ?mode:(mode : [ `Reduced | `Complete ] option :> Raw.qr_mode option)) x

let svd ?(full_matrices = false) x =
  named "svd" @@ fun () ->
  let u, values, vh = Raw.linalg_svd ~full_matrices x.raw in
  (of_raw x.dtype u, of_raw Float64 values, of_raw x.dtype vh)

let svdvals x = convert "svdvals" Float64 (fun x -> Raw.linalg_svdvals x) x
let eig x = pair "eig" (Complex64, Complex64) Raw.linalg_eig x
let eigvals x = convert "eigvals" Complex64 Raw.linalg_eigvals x
let eigh ?uplo x = pair "eigh" (Float64, x.dtype) (Raw.linalg_eigh ?uplo) x
let eigvalsh ?uplo x = convert "eigvalsh" Float64 (Raw.linalg_eigvalsh ?uplo) x
let det x = unary "det" Raw.linalg_det x
let inv x = unary "inv" Raw.linalg_inv x
let slogdet x = pair "slogdet" (Float32, Float32) Raw.linalg_slogdet x
let solve a b = binary "solve" (fun a b -> Raw.linalg_solve a b) a b
let pinv ?rtol ?hermitian x = unary "pinv" (fun x -> Raw.linalg_pinv_scalar ?rtol ?hermitian x) x
let tensorsolve ?axes a b = binary "tensorsolve" (Raw.linalg_tensorsolve ?dims:axes) a b
let tensorinv ?ind x = unary "tensorinv" (Raw.linalg_tensorinv ?ind) x

let matrix_rank ?tol ?rtol ?hermitian x =
  named "matrix_rank" (fun () -> Element.item Int (Raw.linalg_matrix_rank_scalar ?atol:tol ?rtol ?hermitian x.raw))

let lstsq ?rcond a b =
  named "lstsq" @@ fun () ->
  let solution, _, rank, values = Raw.linalg_lstsq ?rcond ~driver:`Gelsd a.raw b.raw in
  let misfit = Raw.square (Raw.abs (Raw.sub (Raw.matmul a.raw solution) b.raw)) in
  let residuals = Raw.sum_dims ~dim:[| (if ndim b = 1 then -1 else -2) |] misfit in
  (of_raw a.dtype solution, of_raw a.dtype residuals, Element.item Int rank, of_raw Float64 values)

(* Fourier transforms *)

type fft_norm = [ `Backward | `Forward | `Ortho ]

(* A real transform has a result in double precision, so it is computed in that. *)
let doubled name dtype wide f x = convert name dtype (fun x -> f (Raw.to_dtype ~dtype:wide x)) x
let fft ?axis ?n ?norm x = unary "fft" (Raw.fft_fft ?n ?dim:axis ?norm) x
let ifft ?axis ?n ?norm x = unary "ifft" (Raw.fft_ifft ?n ?dim:axis ?norm) x
let rfft ?axis ?n ?norm x = doubled "rfft" Complex64 F64 (Raw.fft_rfft ?n ?dim:axis ?norm) x
let ihfft ?axis ?n ?norm x = doubled "ihfft" Complex64 F64 (Raw.fft_ihfft ?n ?dim:axis ?norm) x
let irfft ?axis ?n ?norm x = doubled "irfft" Float64 C128 (Raw.fft_irfft ?n ?dim:axis ?norm) x
let hfft ?axis ?n ?norm x = doubled "hfft" Float64 C128 (Raw.fft_hfft ?n ?dim:axis ?norm) x
let fft2 ?axes ?s ?norm x = unary "fft2" (Raw.fft_fft2 ?s ?dim:axes ?norm) x
let ifft2 ?axes ?s ?norm x = unary "ifft2" (Raw.fft_ifft2 ?s ?dim:axes ?norm) x
let fftn ?axes ?s ?norm x = unary "fftn" (Raw.fft_fftn ?s ?dim:axes ?norm) x
let ifftn ?axes ?s ?norm x = unary "ifftn" (Raw.fft_ifftn ?s ?dim:axes ?norm) x
let rfft2 ?axes ?s ?norm x = doubled "rfft2" Complex64 F64 (Raw.fft_rfft2 ?s ?dim:axes ?norm) x
let rfftn ?axes ?s ?norm x = doubled "rfftn" Complex64 F64 (Raw.fft_rfftn ?s ?dim:axes ?norm) x
let irfft2 ?axes ?s ?norm x = doubled "irfft2" Float64 C128 (Raw.fft_irfft2 ?s ?dim:axes ?norm) x
let irfftn ?axes ?s ?norm x = doubled "irfftn" Float64 C128 (Raw.fft_irfftn ?s ?dim:axes ?norm) x
let fftfreq ?d n = fresh "fftfreq" Float64 (fun dtype -> Raw.fft_fftfreq ?d ~dtype n)
let rfftfreq ?d n = fresh "rfftfreq" Float64 (fun dtype -> Raw.fft_rfftfreq ?d ~dtype n)
let fftshift ?axes x = unary "fftshift" (Raw.fft_fftshift ?dim:axes) x
let ifftshift ?axes x = unary "ifftshift" (Raw.fft_ifftshift ?dim:axes) x

(* Convolution and pooling *)

type padding = [ `Valid | `Same | `Full ]

type ('size, 'a, 'b) convolution =
  ?groups:int -> ?stride:'size -> ?padding_mode:padding -> ?dilation:'size -> ?fillvalue:'a -> ?bias:('a, 'b) t ->
  ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

type ('size, 'rest) pooling =
  kernel_size:'size -> ?stride:'size -> ?dilation:'size -> ?padding_spec:padding -> ?ceil_mode:bool -> 'rest

let one n = [| n |]
let two (a, b) = [| a; b |]

let slide name f odd_cell axes count ?(groups = 1) ?stride ?padding_mode:padding ?dilation ?fillvalue ?bias x kernel =
  let window = Windows.of_kernel count kernel.raw ~odd_cell ?stride:(Option.map axes stride) ?dilation:(Option.map axes dilation) ?padding () in
  let fill = Option.fold ~none:(Types.Int 0) ~some:(number x) fillvalue in
  binary name (f window ~groups ~fill ?bias:(Option.map raw bias)) x kernel

let convolve1d ?groups = slide "convolve1d" Windows.convolve First one 1 ?groups
let convolve2d ?groups = slide "convolve2d" Windows.convolve First two 2 ?groups
let correlate1d ?groups = slide "correlate1d" Windows.correlate Last one 1 ?groups
let correlate2d ?groups = slide "correlate2d" Windows.correlate Last two 2 ?groups

let pool axes size stride dilation padding =
  Windows.of_pool (axes size) ~odd_cell:First ?stride:(Option.map axes stride) ?dilation:(Option.map axes dilation) ?padding ()

let average name axes ~kernel_size ?stride ?dilation ?padding_spec ?(ceil_mode = false) ?(count_include_pad = true) x =
  unary name (Windows.average (pool axes kernel_size stride dilation padding_spec) ~ceil_mode ~count_include_pad) x

let extreme name which axes ~kernel_size ?stride ?dilation ?padding_spec ?(ceil_mode = false) ?(return_indices = false) x =
  let window = pool axes kernel_size stride dilation padding_spec in
  let values, indices = pair name (x.dtype, Int32) (Windows.extreme which window ~ceil_mode) x in
  (values, if return_indices then Some indices else None)

let unpool name axes x indices size = unary name (fun x -> Windows.unpool (pool axes size None None None) x indices.raw) x
let avg_pool1d ~kernel_size = average "avg_pool1d" one ~kernel_size
let avg_pool2d ~kernel_size = average "avg_pool2d" two ~kernel_size
let max_pool1d ~kernel_size = extreme "max_pool1d" `Max one ~kernel_size
let max_pool2d ~kernel_size = extreme "max_pool2d" `Max two ~kernel_size
let min_pool1d ~kernel_size = extreme "min_pool1d" `Min one ~kernel_size
let min_pool2d ~kernel_size = extreme "min_pool2d" `Min two ~kernel_size
let max_unpool1d x indices ~kernel_size = unpool "max_unpool1d" one x indices kernel_size
let max_unpool2d x indices ~kernel_size = unpool "max_unpool2d" two x indices kernel_size
let im2col ~kernel_size:size ~stride ~dilation ~padding x = unary "im2col" (Windows.im2col ~size ~stride ~dilation padding) x

let col2im ~output_size ~kernel_size:size ~stride ~dilation ~padding x =
  unary "col2im" (Windows.col2im ~output_size ~size ~stride ~dilation padding) x

(* Element by element *)

let iter_item f x = Array.iter f (to_array x)
let fold_item f start x = Array.fold_left f start (to_array x)
let map_item f x = create x.dtype (shape x) (Array.map f (to_array x))

let elements x =
  let flat = ravel x in
  Seq.unfold (fun index -> if index < numel x then Some (get [ index ] flat, index + 1) else None) 0

let iter f x = Seq.iter f (elements x)
let fold f start x = Seq.fold_left f start (elements x)

let map f x =
  if numel x = 0 then copy x else reshape (shape x) (stack (List.of_seq (Seq.map f (elements x))))

(* Text *)

let format_to_string pp value = Format.asprintf "%a" pp value
let print_with_formatter pp value = Format.printf "%a@." pp value
let pp formatter x = Element.pp formatter x.raw
let to_string x = format_to_string pp x
let print x = print_with_formatter pp x
let pp_data formatter x = Printing.pp_elements x.dtype (shape x) formatter (to_array x)
let data_to_string x = format_to_string pp_data x
let print_data x = print_with_formatter pp_data x
let dtype_to_string = Printing.dtype_name
let pp_dtype formatter dtype = Format.pp_print_string formatter (dtype_to_string dtype)
let shape_to_string shape = "[" ^ String.concat "x" (List.map string_of_int (Array.to_list shape)) ^ "]"
let pp_shape formatter shape = Format.pp_print_string formatter (shape_to_string shape)

(* Gradients and plans *)

include Transforms

module Infix = struct
  let ( + ) = add
  let ( - ) = sub
  let ( * ) = mul
  let ( / ) = div
  let ( ** ) = pow
  let ( *@ ) = matmul
  let ( +$ ) = add_s
  let ( -$ ) = sub_s
  let ( *$ ) = mul_s
  let ( /$ ) = div_s
  let ( **$ ) = pow_s
  let ( ~- ) = neg
  let ( < ) = less
  let ( <= ) = less_equal
  let ( > ) = greater
  let ( >= ) = greater_equal
  let ( = ) = equal
  let ( <> ) = not_equal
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
  let ( .%[] ) x indices = slice indices x
  let ( .%[]<- ) x indices value = set_slice indices x value
end
