open Types

type step = At of int | Among of int list | Range of int * int * int | All | Mask of tensor | New

let rank x = Array.length (Raw.Tensor.shape x)

(* Applies [step] at [dim], and gives the axis that the next step applies to. *)
let apply (x, dim) = function
  | New -> (Raw.unsqueeze ~dim x, dim + 1)
  | _ when dim >= rank x -> Element.fail Index "slice: there are more indices than axes"
  | All -> (x, dim + 1)
  | At index -> (Raw.select ~dim ~index x, dim)
  | Range (start, end_, step) -> (Raw.slice ~dim ~start ~end_ ~step x, dim + 1)
  | Among indices -> (Raw.index x (List.init dim (fun _ -> None) @ [ Some (Element.of_array Int (Array.of_list indices)) ]), dim + 1)
  | Mask mask -> (Raw.index x (List.init dim (fun _ -> None) @ [ Some (Raw.to_dtype ~dtype:Boolean mask) ]), dim + 1)

let get steps x = fst (List.fold_left apply (x, 0) steps)

let set steps x value =
  if List.exists (function Among _ | Mask _ -> true | _ -> false) steps then
    (* Such a selection is no view. So the same selection is made of each axis's positions, which then index [x]. *)
    let shape = Raw.Tensor.shape x in
    let positions dim size =
      let along = Array.mapi (fun other _ -> if other = dim then size else 1) shape in
      Some (get steps (Raw.expand ~size:shape (Raw.reshape ~shape:along (Raw.arange (Int size)))))
    in
    Raw.index_put_ x (Array.to_list (Array.mapi positions shape)) value
  else Raw.copy_ (get steps x) value
