(** Random numbers from keys: a key always gives the same ones. They are Tenon's, and not those that Raven draws. *)

open Raven_nx

type key

val key : int -> key
val to_int : key -> int

val split : ?n:int -> key -> key array
(** Independent keys, by default two. *)

val fold_in : key -> int -> key
(** An independent key for each number. *)

val uniform : key -> ('a, 'b) dtype -> int array -> ('a, 'b) t
val normal : key -> ('a, 'b) dtype -> int array -> ('a, 'b) t
val truncated_normal : key -> ('a, 'b) dtype -> lower:'a -> upper:'a -> int array -> ('a, 'b) t

val randint : key -> min:int -> max:int -> int array -> int32_t
(** Below [max]. *)

val bernoulli : key -> p:float -> int array -> uint8_t
val permutation : key -> int -> int32_t

val shuffle : key -> ('a, 'b) t -> ('a, 'b) t
(** Along the first axis. *)

val categorical : key -> ?axis:int -> ('a, 'b) t -> int32_t
(** A position along [axis], by default the last, from logarithms of weights. *)
