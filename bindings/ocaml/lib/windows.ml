open Types

type odd_cell = First | Last | First_if_even
type t = { size : int array; stride : int array; dilation : int array; padding : [ `Valid | `Same | `Full ]; odd_cell : odd_cell }

type maker = odd_cell:odd_cell -> ?stride:int array -> ?dilation:int array -> ?padding:[ `Valid | `Same | `Full ] -> unit -> t

let make ~size ~usual_stride ~odd_cell ?stride ?dilation ?(padding = `Valid) () =
  let stride = Option.value stride ~default:usual_stride in
  let dilation = Option.value dilation ~default:(Array.map (fun _ -> 1) size) in
  { size; stride; dilation; padding; odd_cell }

let of_kernel count kernel =
  let shape = Raw.Tensor.shape kernel in
  if Array.length shape <> count + 2 then Element.fail Shape "the kernel must have rank %d" (count + 2);
  make ~size:(Array.sub shape 2 count) ~usual_stride:(Array.make count 1)

let of_pool size = make ~size ~usual_stride:size

let last count items = Array.sub items (Array.length items - count) count
let but_last count items = Array.sub items 0 (Array.length items - count)
let product = Array.fold_left ( * ) 1
let ceil_div a b = (a + b - 1) / b
let span window axis = (window.dilation.(axis) * (window.size.(axis) - 1)) + 1

let pad pairs value x =
  Raw.constant_pad_nd ~value ~pad:(Array.concat (List.rev_map (fun (a, b) -> [| a; b |]) (Array.to_list pairs))) x

let check ({ size; stride; dilation; _ } as window) x =
  let count = Array.length size in
  if List.exists (fun values -> Array.length values <> count || Array.exists (fun n -> n < 1) values) [ size; stride; dilation ]
  then Element.fail Argument "a window needs a positive size, stride and dilation for each of its axes";
  if Array.length (Raw.Tensor.shape x) < count then Element.fail Shape "a window of %d axes does not fit the input" count;
  window

(* The padding before and after each axis. *)
let margins window x =
  let window = check window x in
  last (Array.length window.size) (Raw.Tensor.shape x)
  |> Array.mapi (fun axis length ->
         match window.padding with
         | `Valid -> (0, 0)
         | `Full -> (span window axis - 1, span window axis - 1)
         | `Same ->
             let stride = window.stride.(axis) in
             let total = max 0 (((ceil_div length stride - 1) * stride) + span window axis - length) in
             let goes_first = window.odd_cell = First || (window.odd_cell = First_if_even && window.size.(axis) mod 2 = 0) in
             if goes_first then (total - (total / 2), total / 2) else (total / 2, total - (total / 2)))

let correlate window ~groups ~fill ?bias x kernel =
  let none = Array.map (fun _ -> 0) window.size in
  Raw.convolution ?bias ~stride:window.stride ~padding:none ~dilation:window.dilation ~transposed:false
    ~output_padding:none ~groups (pad (margins window x) fill x) kernel

let convolve window ~groups ~fill ?bias x kernel =
  correlate window ~groups ~fill ?bias x (Raw.flip ~dims:(Array.mapi (fun axis _ -> axis + 2) window.size) kernel)

(* A view of [x] with one more axis, which runs through each window. Cells of the padding hold [margin], and those that
   only [ceil_mode] brings in hold [beyond]. *)
let cells window ~ceil_mode ~margin ~beyond x =
  let margins = margins window x and count = Array.length window.size in
  let overhang axis length =
    let (before, after), stride = (margins.(axis), window.stride.(axis)) in
    let slack = before + length + after - span window axis in
    let last_start = ceil_div slack stride * stride in
    (0, if ceil_mode && slack >= 0 && last_start < before + length then last_start - slack else 0)
  in
  let padded = pad (Array.mapi overhang (last count (Raw.Tensor.shape x))) beyond (pad margins margin x) in
  let unfold x axis =
    Raw.unfold ~dimension:(-count) ~size:(span window axis) ~step:window.stride.(axis) x
    |> Raw.slice ~dim:(-1) ~step:window.dilation.(axis)
  in
  Raw.flatten ~start_dim:(-count) (List.fold_left unfold padded (List.init count Fun.id))

let average window ~ceil_mode ~count_include_pad x =
  let sum ~margin x = Raw.sum_dims ~dim:[| -1 |] (cells window ~ceil_mode ~margin ~beyond:(Int 0) x) in
  let total = sum ~margin:(Int 0) x in
  let ones = Raw.ones ~dtype:(Raw.Tensor.dtype x) (last (Array.length window.size) (Raw.Tensor.shape x)) in
  Raw.div total (sum ~margin:(Int (Bool.to_int count_include_pad)) ones)

let extreme which window ~ceil_mode x =
  let reduce = match which with `Max -> Raw.max_dim ~dim:(-1) | `Min -> Raw.min_dim ~dim:(-1) in
  (* What no element can lose to. *)
  let worst =
    match (Raw.Tensor.dtype x, which) with
    | (F16 | BF16 | F32 | F64), `Max -> Float neg_infinity
    | (F16 | BF16 | F32 | F64), `Min -> Float infinity
    | _, `Max -> Raw.Tensor.item (Raw.min x)
    | _, `Min -> Raw.Tensor.item (Raw.max x)
  in
  reduce (cells window ~ceil_mode ~margin:worst ~beyond:worst x)

let unpool window ?output_size values indices =
  let window = check window values in
  let count = Array.length window.size and shape = Raw.Tensor.shape values in
  let length axis windows =
    let starts = (windows - 1) * window.stride.(axis) in
    match window.padding with
    | `Valid -> starts + span window axis
    | `Same -> starts + window.stride.(axis)
    | `Full -> starts + 2 - span window axis
  in
  let lengths = Option.fold output_size ~some:(last count) ~none:(Array.mapi length (last count shape)) in
  let outer = but_last count shape in
  let total = product lengths in
  let device = Raw.Tensor.device values in
  (* Each cell of each window knows its position, and the padding's is one that is cut off. *)
  let positions = Raw.reshape ~shape:lengths (Raw.arange ~device (Int total)) in
  let positions = cells window ~ceil_mode:false ~margin:(Int total) ~beyond:(Int total) positions in
  let positions = Raw.expand ~size:(Array.append shape [| product window.size |]) positions in
  let chosen = Raw.gather ~dim:(-1) positions (Raw.unsqueeze ~dim:(-1) (Raw.to_dtype ~dtype:I64 indices)) in
  let flat x = Raw.flatten ~start_dim:(Array.length outer) x in
  let blank = Raw.zeros ~dtype:(Raw.Tensor.dtype values) ~device (Array.append outer [| total + 1 |]) in
  Raw.scatter ~dim:(-1) blank (flat chosen) (flat values)
  |> Raw.narrow ~dim:(-1) ~start:0 ~length:total
  |> Raw.reshape ~shape:(Array.append outer lengths)

let im2col ~size ~stride ~dilation pairs x =
  let window = { size; stride; dilation; padding = `Valid; odd_cell = First } and count = Array.length size in
  cells window ~ceil_mode:false ~margin:(Int 0) ~beyond:(Int 0) (pad pairs (Int 0) x)
  |> Raw.flatten ~start_dim:(-count - 1) ~end_dim:(-2)
  |> Raw.mt
  |> Raw.flatten ~start_dim:(-3) ~end_dim:(-2)

let col2im ~output_size ~size ~stride ~dilation pairs x =
  Raw.onnx_col2im ~dilations:dilation ~strides:stride
    ~pads:(Array.append (Array.map fst pairs) (Array.map snd pairs))
    x (Element.of_array Int output_size) (Element.of_array Int size)
