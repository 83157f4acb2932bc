(** Nx's slices, on tensors of any dtype. Each list or mask selects along its own axes, whatever the others do. *)

open Types

type step = At of int | Among of int list | Range of int * int * int | All | Mask of tensor | New

val get : step list -> tensor -> tensor
val set : step list -> tensor -> tensor -> unit
