(** Raven's Rune: its Nx, with gradients, [vmap] and [jit]. The two have the same tensors. *)

include module type of struct
  include Raven_nx
end

val to_nx : ('a, 'b) t -> ('a, 'b) t
val of_nx : ('a, 'b) t -> ('a, 'b) t

(** {1 Derivatives}

    The gradient of a result with several elements is that of their sum. *)

val grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('a, 'b) t
val grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('a, 'b) t list
val value_and_grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t * ('a, 'b) t
val value_and_grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('c, 'd) t * ('a, 'b) t list

val jvp : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('a, 'b) t -> ('c, 'd) t * ('c, 'd) t
(** [jvp f x direction] is [f x], and how it changes in that direction. *)

val jvp_aux : (('a, 'b) t -> ('c, 'd) t * 'e) -> ('a, 'b) t -> ('a, 'b) t -> ('c, 'd) t * ('c, 'd) t * 'e
val jvps : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('a, 'b) t list -> ('c, 'd) t * ('c, 'd) t

include module type of struct
  include Differences
end

(** {1 Mapping and compiling} *)

type axis_spec = Map of int | NoMap
type 'a in_axes_spec = Single of axis_spec | Container of 'a
type 'a out_axes_spec = OutSingle of int option | OutContainer of 'a

val vmap :
  ?in_axes:'a in_axes_spec -> ?out_axes:'b out_axes_spec -> ?axis_name:string -> ?axis_size:int ->
  (('c, 'd) t -> ('e, 'f) t) -> ('c, 'd) t -> ('e, 'f) t
(** [axis_size] is needed if no input is mapped. [OutSingle None] gives the first result. Containers are refused. *)

val vmaps :
  ?in_axes:axis_spec list -> ?out_axes:'b out_axes_spec -> ?axis_name:string -> ?axis_size:int ->
  (('c, 'd) t list -> ('e, 'f) t) -> ('c, 'd) t list -> ('e, 'f) t

type jit_device = [ `metal | `llvm ]

val is_jit_device_available : jit_device -> bool
(** [`llvm] stands for Tenon's plans, and [`metal] is never there. *)

val jit : ?device:jit_device -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t

module Rng = Rng

(** {1 Debugging} *)

val debug : ('a -> 'b) -> 'a -> 'b
(** Writes a tree of the calls to standard error. *)

val debug_with_context : string -> (unit -> 'a) -> 'a
val debug_push_context : string -> unit
val debug_pop_context : unit -> unit
