(** Between Raven's conventions and those of {!Nx}. *)

val guard : (unit -> 'a) -> 'a
(** Makes [Invalid_argument] of a caller's mistake, and [Failure] of Tenon's other errors. *)

val native : ('a, 'b) Raven_dtypes.dtype -> ('a, 'b) Nx.dtype
val foreign : ('a, 'b) Nx.dtype -> ('a, 'b) Raven_dtypes.dtype
val name : ('a, 'b) Raven_dtypes.dtype -> string
