(** Elements and shapes as text. *)

val dtype_name : ('a, 'b) Dtypes.dtype -> string

val pp_elements : ('a, 'b) Dtypes.dtype -> int array -> Format.formatter -> 'a array -> unit
(** Row-major elements of a shape, in nested brackets. *)
