(** {!Autograd} and {!Plan} for tensors that carry their dtypes. {!Nx} exports and describes each of these. *)

open Tagged

val grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('a, 'b) t
val value_and_grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t * ('a, 'b) t
val grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('a, 'b) t list
val value_and_grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('c, 'd) t * ('a, 'b) t list
val jit : ?strict:bool -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t
val jits : ?strict:bool -> (('a, 'b) t list -> ('c, 'd) t list) -> ('a, 'b) t list -> ('c, 'd) t list

val compile :
  ?strict:bool -> (('a, 'b) t list -> ('c, 'd) t list) -> (('a, 'b) t list -> ('c, 'd) t list) * Plan.compiled

val vmap : ?in_axis:int -> ?out_axis:int -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t

val vmaps :
  ?in_axes:int option list -> ?out_axes:int option list -> (('a, 'b) t list -> ('c, 'd) t list) -> ('a, 'b) t list ->
  ('c, 'd) t list

val realize : ('a, 'b) t -> ('a, 'b) t
