(** Raven's Nx. What is not described here is as in {!Tenon.Nx}, but axes are lists, a caller's mistake raises
    [Invalid_argument], and any other error [Failure]. *)

include module type of struct
  include Raven_dtypes
end

type ('a, 'b) t = ('a, 'b) Nx.t
type float16_t = (float, float16_elt) t
type bfloat16_t = (float, bfloat16_elt) t
type float32_t = (float, float32_elt) t
type float64_t = (float, float64_elt) t
type int8_t = (int, int8_elt) t
type uint8_t = (int, uint8_elt) t
type int16_t = (int, int16_elt) t
type uint16_t = (int, uint16_elt) t
type int32_t = (int32, int32_elt) t
type int64_t = (int64, int64_elt) t
type complex32_t = (Complex.t, complex32_elt) t
type complex64_t = (Complex.t, complex64_elt) t
type bool_t = (bool, bool_elt) t
type std_int_t = (int, int_elt) t
type std_nativeint_t = (nativeint, nativeint_elt) t
type int4_t = (int, int4_elt) t
type uint4_t = (int, uint4_elt) t
type float8_e4m3_t = (float, float8_e4m3_elt) t
type float8_e5m2_t = (float, float8_e5m2_elt) t
type complex16_t = (Complex.t, complex16_elt) t
type qint8_t = (int, qint8_elt) t
type quint8_t = (int, quint8_elt) t
type index = Nx.index = I of int | L of int list | R of int * int | Rs of int * int * int | A | M of uint8_t | N
type fft_norm = Nx.fft_norm

include module type of Guarded_nx

val dtype : ('a, 'b) t -> ('a, 'b) dtype
val dtype_to_string : ('a, 'b) dtype -> string
val pp_dtype : Format.formatter -> ('a, 'b) dtype -> unit
val to_bigarray_ext : ('a, 'b) t -> ('a, 'b, Bigarray.c_layout) Bigarray.Genarray.t
val of_bigarray_ext : ('a, 'b, Bigarray.c_layout) Bigarray.Genarray.t -> ('a, 'b) t

val data : ('a, 'b) t -> ('a, 'b, Bigarray.c_layout) Bigarray.Array1.t
(** The storage from its start, in which [offset] and [strides] find the elements. *)

val eye : ?m:int -> ?k:int -> ('a, 'b) dtype -> int -> ('a, 'b) t
(** [eye dtype n] has [m] rows and [n] columns. *)

val concatenate : ?axis:int -> ('a, 'b) t list -> ('a, 'b) t
(** One tensor alone keeps its shape. *)

val expand_dims : int list -> ('a, 'b) t -> ('a, 'b) t
val array_split : axis:int -> [< `Count of int | `Indices of int list ] -> ('a, 'b) t -> ('a, 'b) t list

val flip : ?axes:int list -> ('a, 'b) t -> ('a, 'b) t
(** A view. *)

val tensordot : ?axes:int list * int list -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** Without [axes] it is [matmul]. *)

val arange : ('a, 'b) dtype -> int -> int -> int -> ('a, 'b) t
(** The start must not be the stop. *)

val slice : index list -> ('a, 'b) t -> ('a, 'b) t
(** A step that skips elements gives a copy. *)

val matrix_transpose : ('a, 'b) t -> ('a, 'b) t
(** A vector stays as it is. *)

val vdot : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** Tensors of different sizes broadcast. *)

val outer : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** With a tensor of rank 0 it gives a vector. *)

val qr : ?mode:[ `Reduced | `Complete ] -> ('a, 'b) t -> ('a, 'b) t * ('a, 'b) t
(** It is complete by default. *)

val cond : ?p:[ `One | `Two | `Inf | `NegOne | `NegTwo | `NegInf | `Fro ] -> ('a, 'b) t -> ('a, 'b) t

(** {1 Convolution and pooling}

    An odd cell of [`Same] padding goes last, but first where a convolution's or a pool's window has an even size. *)

type ('size, 'padding, 'a, 'b) convolution =
  ?groups:int -> ?stride:'size -> ?padding_mode:'padding -> ?dilation:'size -> ?fillvalue:'a -> ?bias:('a, 'b) t ->
  ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

type ('size, 'padding, 'rest) pooling =
  kernel_size:'size -> ?stride:'size -> ?dilation:'size -> ?padding_spec:'padding -> 'rest

val correlate1d : (int, Nx.padding, float, 'b) convolution
val correlate2d : (int * int, Nx.padding, float, 'b) convolution
val convolve1d : (int, [< Nx.padding ], 'a, 'b) convolution
val convolve2d : (int * int, [< Nx.padding ], 'a, 'b) convolution
val avg_pool1d : (int, [< Nx.padding ], ?ceil_mode:bool -> ?count_include_pad:bool -> (float, 'b) t -> (float, 'b) t) pooling
val avg_pool2d : (int * int, [< Nx.padding ], ?ceil_mode:bool -> ?count_include_pad:bool -> (float, 'b) t -> (float, 'b) t) pooling

type ('a, 'b) extreme = ?ceil_mode:bool -> ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * int32_t option

val max_pool1d : (int, [< Nx.padding ], ('a, 'b) extreme) pooling
val max_pool2d : (int * int, [< Nx.padding ], ('a, 'b) extreme) pooling
val min_pool1d : (int, [< Nx.padding ], ('a, 'b) extreme) pooling
val min_pool2d : (int * int, [< Nx.padding ], ('a, 'b) extreme) pooling

(** These take the values, of any dtype, and then their indices. *)

val max_unpool1d : ('a, 'b) t -> ('c, 'd) t -> (int, [< Nx.padding ], ?output_size_opt:int array -> unit -> ('a, 'b) t) pooling
val max_unpool2d : ('a, 'b) t -> ('c, 'd) t -> (int * int, [< Nx.padding ], ?output_size_opt:int array -> unit -> ('a, 'b) t) pooling

(** [@@] is [matmul]. [^], [&&], [||] and [~-] are the logical operators. *)
module Infix : sig
  val ( + ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( - ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( * ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( / ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( ** ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( lxor ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( lor ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( land ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( mod ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( ^ ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( && ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( || ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( @@ ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( +$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( -$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( *$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( /$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( **$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( < ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( <= ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( > ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( >= ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( = ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( <> ) : ('a, 'b) t -> ('a, 'b) t -> uint8_t
  val ( ~- ) : ('a, 'b) t -> ('a, 'b) t
  val ( =$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( <>$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( <$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( >$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( <=$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( >=$ ) : ('a, 'b) t -> 'a -> uint8_t
  val ( % ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( %$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( /@ ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( **@ ) : ('a, 'b) t -> int -> ('a, 'b) t
  val ( <.> ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( @= ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( @|| ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( .%{} ) : ('a, 'b) t -> int list -> ('a, 'b) t
  val ( .%{}<- ) : ('a, 'b) t -> int list -> ('a, 'b) t -> unit
  val ( .${} ) : ('a, 'b) t -> index list -> ('a, 'b) t
  val ( .${}<- ) : ('a, 'b) t -> index list -> ('a, 'b) t -> unit
end
