(** Derivatives by finite differences, with the step [eps], to check gradients against. *)

open Raven_nx

type method_ = [ `Central | `Forward | `Backward ]

type gradient_check_result = {
  max_abs_error : float;
  max_rel_error : float;
  mean_abs_error : float;
  mean_rel_error : float;
  failed_indices : (int array * float * float * float) list;
      (** Each with its position, the gradient, the finite difference, and how far apart they are. *)
  passed : bool;
  num_checked : int;
  num_failed : int;
}

val finite_diff : ?eps:float -> ?method_:method_ -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('a, 'b) t

val finite_diff_jacobian : ?eps:float -> ?method_:method_ -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t
(** A row for each element of the result, or for a result of rank 0 the gradient. *)

val check_gradient :
  ?eps:float -> ?rtol:float -> ?atol:float -> ?verbose:bool -> ?check_indices:int list option -> ?method_:method_ ->
  ((float, 'a) t -> ('b, 'c) t) -> (float, 'a) t -> [ `Pass of gradient_check_result | `Fail of gradient_check_result ]
(** An element passes if it is within either tolerance. [check_indices] count through the flattened tensor. *)

val check_gradients :
  ?eps:float -> ?rtol:float -> ?atol:float -> ?verbose:bool -> ?method_:method_ -> ((float, 'a) t list -> ('b, 'c) t) ->
  (float, 'a) t list -> [ `Pass of gradient_check_result list | `Fail of gradient_check_result list ]
