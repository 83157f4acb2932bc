include Raven_nx
include Differences
module Rng = Rng

let guard = Raven_bridge.guard
let to_nx x = x
let of_nx x = x

let value_and_grads f xs =
  let value = ref None in
  let total xs =
    let result = f xs in
    value := Some result;
    if Nx.ndim result = 0 then result else Nx.sum result
  in
  let sum, grads = guard (fun () -> Nx.value_and_grads total xs) in
  let value = Option.get !value in
  let is_nested = Raw.Tensor.requires_grad (Nx.raw sum) in
  ((if is_nested then value else Nx.detach value), grads)

let grads f xs = snd (value_and_grads f xs)

let value_and_grad f x =
  let value, grads = value_and_grads (fun xs -> f (List.hd xs)) [ x ] in
  (value, List.hd grads)

let grad f x = snd (value_and_grad f x)

(* The gradient of [seed . f xs] is linear in the seed, so differentiating it in the seed gives the forward product. *)
let jvps f xs directions =
  if List.map shape xs <> List.map shape directions then invalid_arg "jvp: each input needs a direction of its shape";
  guard @@ fun () ->
  let variables = List.map (fun x -> Raw.Tensor.variable (Nx.raw x)) xs in
  let is_recording = Raw.is_grad_enabled () in
  Autograd.enable_grad @@ fun () ->
  let value = f (List.map2 (fun x raw -> Nx.of_raw (Nx.dtype x) raw) xs variables) in
  let seed = Raw.Tensor.variable (Raw.zeros_like (Nx.raw value)) in
  let is_recorded raw = Raw.Tensor.requires_grad raw in
  let own = List.filter Raw.Tensor.is_leaf variables in
  let reaches_out = not (Raw.Tensor.depends_only_on (Nx.raw value) own) || List.exists (fun x -> is_recorded (Nx.raw x)) directions in
  let is_nested = is_recording && reaches_out in
  let graph = if is_nested then Types.Create_graph else Free_graph in
  let pulled =
    if is_recorded (Nx.raw value) then Autograd.gradients ~seeds:[ seed ] ~graph:Create_graph [ Nx.raw value ] variables
    else List.map (fun _ -> None) xs
  in
  let moving = function Some grad, direction when is_recorded grad -> Some (grad, Nx.raw direction) | _ -> None in
  let outputs, seeds = List.split (List.filter_map moving (List.combine pulled directions)) in
  let change = if outputs = [] then None else List.hd (Autograd.gradients ~seeds ~graph outputs [ seed ]) in
  let change = Option.fold change ~some:(Nx.of_raw (Nx.dtype value)) ~none:(Nx.zeros_like value) in
  ((if is_nested then value else Nx.detach value), change)

let jvp f x direction = jvps (fun xs -> f (List.hd xs)) [ x ] [ direction ]

let jvp_aux f x direction =
  let aux = ref None in
  let keeping x =
    let value, extra = f x in
    aux := Some extra;
    value
  in
  let value, change = jvp keeping x direction in
  (value, change, Option.get !aux)

type axis_spec = Map of int | NoMap
type 'a in_axes_spec = Single of axis_spec | Container of 'a
type 'a out_axes_spec = OutSingle of int option | OutContainer of 'a

let vmaps ?(in_axes = []) ?(out_axes = OutSingle (Some 0)) ?axis_name:_ ?axis_size f xs =
  let in_axes = if in_axes = [] then List.map (fun _ -> Map 0) xs else in_axes in
  if List.length in_axes <> List.length xs then invalid_arg "vmap: each input needs an axis";
  let axes = List.map (function Map axis -> Some axis | NoMap -> None) in_axes in
  let sizes = List.concat (List.map2 (fun axis x -> Option.to_list (Option.map (fun axis -> dim axis x) axis)) axes xs) in
  let stacked =
    match (sizes, axis_size) with
    | [], None -> invalid_arg "vmap: no input is mapped, and no axis_size is given"
    | [], Some count -> stack (List.init count (fun _ -> f xs))
    | size :: _, Some count when size <> count -> invalid_arg "vmap: axis_size is not the size of the mapped axis"
    | _ -> guard (fun () -> List.hd (Nx.vmaps ~in_axes:axes (fun xs -> [ f xs ]) xs))
  in
  match out_axes with
  | OutSingle (Some axis) -> moveaxis 0 axis stacked
  | OutSingle None -> get [ 0 ] stacked
  | OutContainer _ -> invalid_arg "vmap: the result is one tensor, and no container"

let vmap ?(in_axes = Single (Map 0)) ?out_axes ?axis_name ?axis_size f x =
  match in_axes with
  | Single axis -> vmaps ~in_axes:[ axis ] ?out_axes ?axis_name ?axis_size (fun xs -> f (List.hd xs)) [ x ]
  | Container _ -> invalid_arg "vmap: the input is one tensor, and no container"

type jit_device = [ `metal | `llvm ]

let is_jit_device_available device = device = `llvm

let jit ?(device = `llvm) f =
  if not (is_jit_device_available device) then invalid_arg "jit: Tenon does not run on Metal";
  let compiled = Nx.jit f in
  fun x -> guard (fun () -> compiled x)

let debug f x = Trace.run `Tree (fun () -> f x)
let debug_with_context = Trace.with_context
let debug_push_context = Raw.trace_push
let debug_pop_context = Raw.trace_pop
