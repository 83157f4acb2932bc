open Tagged

let value_and_grads f xs =
  let typed = List.map2 (fun x raw -> { x with raw }) xs in
  let result = ref None in
  let body raws =
    let y = f (typed raws) in
    result := Some y;
    y.raw
  in
  let value, grads = Autograd.value_and_grads body (List.map (fun x -> x.raw) xs) in
  ({ (Option.get !result) with raw = value }, typed grads)

let grads f xs = snd (value_and_grads f xs)

let value_and_grad f x =
  let value, grads = value_and_grads (fun xs -> f (List.hd xs)) [ x ] in
  (value, List.hd grads)

let grad f x = snd (value_and_grad f x)

(* [f] on raw tensors, and the way to give its types to what is made of that. Each dtype is noted as it first goes by. *)
let untyped f =
  let input_dtype = ref None and output_dtype = ref None in
  let strip dtype = List.map (fun x -> dtype := Some x.dtype; x.raw) in
  let restore dtype = List.map (fun raw -> { dtype = Option.get !dtype; raw }) in
  let body inputs = strip output_dtype (f (restore input_dtype inputs)) in
  let typed transformed xs = restore output_dtype (transformed (strip input_dtype xs)) in
  (body, typed)

let on_one transform f =
  let transformed = transform (List.map f) in
  fun x -> List.hd (transformed [ x ])

let compile ?strict f =
  let body, typed = untyped f in
  let plans = Plan.compile ?strict body in
  (typed (Plan.call plans), plans)

let jits ?strict f = fst (compile ?strict f)
let jit ?strict f = on_one (jits ?strict) f

let vmaps ?in_axes ?out_axes f =
  let body, typed = untyped f in
  typed (Plan.vmap ?in_dims:in_axes ?out_dims:out_axes body)

let vmap ?(in_axis = 0) ?(out_axis = 0) f = on_one (vmaps ~in_axes:[ Some in_axis ] ~out_axes:[ Some out_axis ]) f

let realize x =
  Plan.realize [ x.raw ];
  x
