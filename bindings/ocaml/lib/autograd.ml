open Types

external grad : tensor list * tensor option list * tensor list * graph -> tensor option list = "ml_tenon_grad"

let gradients ?seeds ?(graph = Free_graph) outputs inputs =
  let seeds = match seeds with Some seeds -> List.map Option.some seeds | None -> List.map (fun _ -> None) outputs in
  grad (outputs, seeds, inputs, graph)

let with_mode set mode body =
  let previous = set mode in
  Fun.protect ~finally:(fun () -> ignore (set previous)) body

let no_grad body = with_mode Raw.set_grad_enabled false body
let enable_grad body = with_mode Raw.set_grad_enabled true body
let inference_mode body = with_mode Raw.set_inference_mode true body

let variable x =
  if Raw.Tensor.requires_grad x then Raw.alias x
  else
    let leaf = Raw.detach x in
    Raw.Tensor.set_requires_grad ~requires_grad:true leaf;
    leaf

let value_and_grads f xs =
  let is_recorded = Raw.is_grad_enabled () in
  enable_grad @@ fun () ->
  let xs = List.map variable xs in
  let y = f xs in
  let is_nested = is_recorded && not (Raw.Tensor.depends_only_on y xs) in
  let grads = gradients ~graph:(if is_nested then Create_graph else Free_graph) [ y ] xs in
  let or_zeros x = function Some grad -> grad | None -> Raw.zeros_like x in
  ((if is_nested then y else Raw.detach y), List.map2 or_zeros xs grads)
