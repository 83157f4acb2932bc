(** Tensors in NumPy's style, with the dtype in the type and the names of Raven's Nx.

    Arguments broadcast. An axis counts from the end if it is negative. A result has the dtype that its type says, so
    the square root of integers is truncated. A failure raises [Tenon.Error]. In a trace each call shows under its name. *)

include module type of struct
  include Dtypes
end

type ('a, 'b) t

type mask = (int, uint8_elt) t
(** Ones and zeros. *)

type indices = (int32, int32_elt) t
type float16_t = (float, float16_elt) t
type bfloat16_t = (float, bfloat16_elt) t
type float32_t = (float, float32_elt) t
type float64_t = (float, float64_elt) t
type int8_t = (int, int8_elt) t
type uint8_t = (int, uint8_elt) t
type int16_t = (int, int16_elt) t
type uint16_t = (int, uint16_elt) t
type int32_t = (int32, int32_elt) t
type uint32_t = (int32, uint32_elt) t
type int64_t = (int64, int64_elt) t
type uint64_t = (int64, uint64_elt) t
type complex32_t = (Complex.t, complex32_elt) t
type complex64_t = (Complex.t, complex64_elt) t
type bool_t = (bool, bool_elt) t
type std_int_t = (int, int_elt) t
type std_nativeint_t = (nativeint, nativeint_elt) t

val raw : ('a, 'b) t -> Types.tensor
(** The same tensor, for {!Raw}. *)

val of_raw : ('a, 'b) dtype -> Types.tensor -> ('a, 'b) t
(** The same tensor if it has the dtype, and otherwise a converted copy. *)

(** {1 Properties} *)

val dtype : ('a, 'b) t -> ('a, 'b) dtype
val shape : ('a, 'b) t -> int array
val dims : ('a, 'b) t -> int array
val ndim : ('a, 'b) t -> int
val numel : ('a, 'b) t -> int

val strides : ('a, 'b) t -> int array
(** In bytes. *)

val stride : int -> ('a, 'b) t -> int
(** [stride axis x], in bytes. *)

val size : ('a, 'b) t -> int
(** {!numel}. *)

val dim : int -> ('a, 'b) t -> int
(** [dim axis x] is the size of that axis. *)

val itemsize : ('a, 'b) t -> int
val nbytes : ('a, 'b) t -> int

val offset : ('a, 'b) t -> int
(** How many elements of its storage lie before the first. *)

val is_c_contiguous : ('a, 'b) t -> bool

(** {1 Creation} *)

val create : ('a, 'b) dtype -> int array -> 'a array -> ('a, 'b) t
(** [create dtype shape elements], in row-major order. *)

val init : ('a, 'b) dtype -> int array -> (int array -> 'a) -> ('a, 'b) t
(** Each element from its indices. *)

val empty : ('a, 'b) dtype -> int array -> ('a, 'b) t
val zeros : ('a, 'b) dtype -> int array -> ('a, 'b) t
val ones : ('a, 'b) dtype -> int array -> ('a, 'b) t
val full : ('a, 'b) dtype -> int array -> 'a -> ('a, 'b) t
val scalar : ('a, 'b) dtype -> 'a -> ('a, 'b) t
val empty_like : ('a, 'b) t -> ('a, 'b) t
val zeros_like : ('a, 'b) t -> ('a, 'b) t
val ones_like : ('a, 'b) t -> ('a, 'b) t
val full_like : ('a, 'b) t -> 'a -> ('a, 'b) t
val scalar_like : ('a, 'b) t -> 'a -> ('a, 'b) t
val identity : ('a, 'b) dtype -> int -> ('a, 'b) t

val eye : ?m:int -> ?k:int -> ('a, 'b) dtype -> int -> ('a, 'b) t
(** [eye dtype n] has [n] rows and [m] columns, with ones on diagonal [k]. *)

val arange : ('a, 'b) dtype -> int -> int -> int -> ('a, 'b) t
(** [arange dtype start stop step], without [stop]. *)

val arange_f : (float, 'b) dtype -> float -> float -> float -> (float, 'b) t

val linspace : ('a, 'b) dtype -> ?endpoint:bool -> float -> float -> int -> ('a, 'b) t
(** [linspace dtype start stop count], evenly spaced. *)

val logspace : (float, 'b) dtype -> ?endpoint:bool -> ?base:float -> float -> float -> int -> (float, 'b) t
(** [base], 10 by default, to evenly spaced powers. *)

val geomspace : (float, 'b) dtype -> ?endpoint:bool -> float -> float -> int -> (float, 'b) t
(** With equal ratios, between positive ends. *)

val meshgrid : ?indexing:[ `xy | `ij ] -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t * ('a, 'b) t
(** With [`xy], the default, the first vector runs along the columns. *)

val diag : ?k:int -> ('a, 'b) t -> ('a, 'b) t
(** Diagonal [k] of a matrix, or the matrix that has a vector there. *)

(** Zeros above, or below, diagonal [k]. *)

val tril : ?k:int -> ('a, 'b) t -> ('a, 'b) t
val triu : ?k:int -> ('a, 'b) t -> ('a, 'b) t

(** Uniform below 1, standard normal, and [randint dtype shape low] below [high], which is 10 by default. Without a
    [seed] they draw from the process-wide generator. *)

val rand : ('a, 'b) dtype -> ?seed:int -> int array -> ('a, 'b) t
val randn : ('a, 'b) dtype -> ?seed:int -> int array -> ('a, 'b) t
val randint : ('a, 'b) dtype -> ?seed:int -> ?high:int -> int array -> int -> ('a, 'b) t

(** {1 Conversion} *)

val cast : ('c, 'd) dtype -> ('a, 'b) t -> ('c, 'd) t
val astype : ('c, 'd) dtype -> ('a, 'b) t -> ('c, 'd) t
val contiguous : ('a, 'b) t -> ('a, 'b) t
val copy : ('a, 'b) t -> ('a, 'b) t
val to_array : ('a, 'b) t -> 'a array

val of_bigarray : ('a, 'b, Bigarray.c_layout) Bigarray.Genarray.t -> ('a, 'b) t
(** Shares the array's memory. *)

val to_bigarray : ('a, 'b) t -> ('a, 'b, Bigarray.c_layout) Bigarray.Genarray.t
(** Shares the tensor's memory if it is contiguous, writable and on the CPU, and otherwise copies it. *)

val data : ('a, 'b) t -> ('a, 'b, Bigarray.c_layout) Bigarray.Array1.t
(** {!to_bigarray}, flattened. *)

val blit : ('a, 'b) t -> ('a, 'b) t -> unit
(** [blit source destination], of the same shape. *)

val fill : 'a -> ('a, 'b) t -> ('a, 'b) t
(** Sets every element, in place. *)

(** {1 Arithmetic}

    Integer division truncates, a remainder has the dividend's sign, and an integer divisor of zero raises. *)

val add : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val sub : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val mul : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val div : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val pow : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val mod_ : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val maximum : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val minimum : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

(** With a number on the right, and with [r] on the left. *)

val add_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val sub_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val mul_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val div_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val pow_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val mod_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val maximum_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val minimum_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val radd_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rsub_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rmul_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rdiv_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rpow_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rmod_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rmaximum_s : 'a -> ('a, 'b) t -> ('a, 'b) t
val rminimum_s : 'a -> ('a, 'b) t -> ('a, 'b) t

(** In place: these write to their first argument, and return it. *)

val iadd : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val isub : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val imul : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val idiv : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val ipow : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val imod : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val imaximum : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val iminimum : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val iadd_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val isub_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val imul_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val idiv_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val ipow_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val imod_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val imaximum_s : ('a, 'b) t -> 'a -> ('a, 'b) t
val iminimum_s : ('a, 'b) t -> 'a -> ('a, 'b) t

(** {1 Functions of each element} *)

val neg : ('a, 'b) t -> ('a, 'b) t
val abs : ('a, 'b) t -> ('a, 'b) t
val sign : ('a, 'b) t -> ('a, 'b) t
val square : ('a, 'b) t -> ('a, 'b) t
val sqrt : ('a, 'b) t -> ('a, 'b) t
val rsqrt : ('a, 'b) t -> ('a, 'b) t
val recip : ('a, 'b) t -> ('a, 'b) t
val exp : ('a, 'b) t -> ('a, 'b) t
val exp2 : ('a, 'b) t -> ('a, 'b) t
val log : ('a, 'b) t -> ('a, 'b) t
val log2 : ('a, 'b) t -> ('a, 'b) t
val sin : ('a, 'b) t -> ('a, 'b) t
val cos : ('a, 'b) t -> ('a, 'b) t
val tan : ('a, 'b) t -> ('a, 'b) t
val asin : ('a, 'b) t -> ('a, 'b) t
val acos : ('a, 'b) t -> ('a, 'b) t
val atan : ('a, 'b) t -> ('a, 'b) t
val sinh : ('a, 'b) t -> ('a, 'b) t
val cosh : ('a, 'b) t -> ('a, 'b) t
val tanh : ('a, 'b) t -> ('a, 'b) t
val asinh : ('a, 'b) t -> ('a, 'b) t
val acosh : ('a, 'b) t -> ('a, 'b) t
val atanh : ('a, 'b) t -> ('a, 'b) t
val ceil : ('a, 'b) t -> ('a, 'b) t
val floor : ('a, 'b) t -> ('a, 'b) t
val relu : ('a, 'b) t -> ('a, 'b) t
val sigmoid : ('a, 'b) t -> ('a, 'b) t
val log_sigmoid : ('a, 'b) t -> ('a, 'b) t
val trunc : ('a, 'b) t -> ('a, 'b) t
val erf : (float, 'b) t -> (float, 'b) t
val hypot : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

val atan2 : (float, 'b) t -> (float, 'b) t -> (float, 'b) t
(** [atan2 y x]. *)

val round : ('a, 'b) t -> ('a, 'b) t
(** Ties go away from zero. *)

val lerp : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** [lerp start stop weight]. *)

val lerp_scalar_weight : ('a, 'b) t -> ('a, 'b) t -> 'a -> ('a, 'b) t

val clamp : ?min:'a -> ?max:'a -> ('a, 'b) t -> ('a, 'b) t
val clip : ?min:'a -> ?max:'a -> ('a, 'b) t -> ('a, 'b) t

val softmax : ?axes:int array -> (float, 'b) t -> (float, 'b) t
(** Over the [axes] together; by default the last. *)

(** {1 Activations} *)

val relu6 : (float, 'b) t -> (float, 'b) t
val silu : (float, 'b) t -> (float, 'b) t
val hard_silu : (float, 'b) t -> (float, 'b) t
val hard_tanh : (float, 'b) t -> (float, 'b) t
val selu : (float, 'b) t -> (float, 'b) t
val mish : (float, 'b) t -> (float, 'b) t
val softplus : (float, 'b) t -> (float, 'b) t
val softsign : (float, 'b) t -> (float, 'b) t
val gelu : (float, 'b) t -> (float, 'b) t

val gelu_approx : (float, 'b) t -> (float, 'b) t
(** By way of [tanh]. *)

val elu : ?alpha:float -> (float, 'b) t -> (float, 'b) t
val leaky_relu : ?negative_slope:float -> (float, 'b) t -> (float, 'b) t

val hard_sigmoid : ?alpha:float -> ?beta:float -> (float, 'b) t -> (float, 'b) t
(** [alpha * x + beta] between 0 and 1; by default [x / 6 + 0.5]. *)

(** {1 Bits, logic and comparison} *)

val bitwise_and : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val bitwise_or : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val bitwise_xor : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val logical_and : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val logical_or : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val logical_xor : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val bitwise_not : ('a, 'b) t -> ('a, 'b) t
val invert : ('a, 'b) t -> ('a, 'b) t
val logical_not : ('a, 'b) t -> ('a, 'b) t
val lshift : ('a, 'b) t -> int -> ('a, 'b) t
val rshift : ('a, 'b) t -> int -> ('a, 'b) t
val cmplt : ('a, 'b) t -> ('a, 'b) t -> mask
val cmpeq : ('a, 'b) t -> ('a, 'b) t -> mask
val cmpne : ('a, 'b) t -> ('a, 'b) t -> mask
val less : ('a, 'b) t -> ('a, 'b) t -> mask
val less_equal : ('a, 'b) t -> ('a, 'b) t -> mask
val greater : ('a, 'b) t -> ('a, 'b) t -> mask
val greater_equal : ('a, 'b) t -> ('a, 'b) t -> mask
val equal : ('a, 'b) t -> ('a, 'b) t -> mask
val not_equal : ('a, 'b) t -> ('a, 'b) t -> mask
val cmple : ('a, 'b) t -> ('a, 'b) t -> mask
val cmpgt : ('a, 'b) t -> ('a, 'b) t -> mask
val cmpge : ('a, 'b) t -> ('a, 'b) t -> mask
val less_s : ('a, 'b) t -> 'a -> mask
val less_equal_s : ('a, 'b) t -> 'a -> mask
val greater_s : ('a, 'b) t -> 'a -> mask
val greater_equal_s : ('a, 'b) t -> 'a -> mask
val equal_s : ('a, 'b) t -> 'a -> mask
val not_equal_s : ('a, 'b) t -> 'a -> mask
val isnan : ('a, 'b) t -> mask
val isinf : ('a, 'b) t -> mask
val isfinite : ('a, 'b) t -> mask
val where : mask -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

val array_equal : ('a, 'b) t -> ('a, 'b) t -> mask
(** One number: 1 if the shapes broadcast and all elements are equal. *)

(** {1 Reductions and sorting} *)

(** Over the [axes], by default all. *)

val sum : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
val prod : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
val mean : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
val max : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
val min : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
val all : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> mask
val any : ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> mask

(** Running results along an [axis], or through all elements in row-major order. The shape stays. *)

val cumsum : ?axis:int -> ('a, 'b) t -> ('a, 'b) t
val cumprod : ?axis:int -> ('a, 'b) t -> ('a, 'b) t
val cummax : ?axis:int -> ('a, 'b) t -> ('a, 'b) t
val cummin : ?axis:int -> ('a, 'b) t -> ('a, 'b) t

(** The divisor is the count less [ddof], which is 0 by default. *)

val var : ?axes:int array -> ?keepdims:bool -> ?ddof:int -> ('a, 'b) t -> ('a, 'b) t
val std : ?axes:int array -> ?keepdims:bool -> ?ddof:int -> ('a, 'b) t -> ('a, 'b) t

(** The first such position; without an [axis], in the flattened tensor. *)

val argmax : ?axis:int -> ?keepdims:bool -> ('a, 'b) t -> indices
val argmin : ?axis:int -> ?keepdims:bool -> ('a, 'b) t -> indices

val sort : ?descending:bool -> ?axis:int -> ('a, 'b) t -> ('a, 'b) t * indices
(** Stable, along the last axis by default. NaN comes last in both directions. *)

val argsort : ?descending:bool -> ?axis:int -> ('a, 'b) t -> indices

(** {1 Shapes} *)

(** In a new shape, [-1] is the size that fits, or for [expand] the size as it is. *)

val reshape : int array -> ('a, 'b) t -> ('a, 'b) t
val expand : int array -> ('a, 'b) t -> ('a, 'b) t
val broadcast_to : int array -> ('a, 'b) t -> ('a, 'b) t
val ravel : ('a, 'b) t -> ('a, 'b) t
val broadcast_arrays : ('a, 'b) t list -> ('a, 'b) t list

val broadcasted : ?reverse:bool -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t * ('a, 'b) t
(** Views of both in their common shape; with [reverse] the second comes first. *)

val as_strided : int array -> int array -> offset:int -> ('a, 'b) t -> ('a, 'b) t
(** [as_strided shape strides ~offset x] is any view within the storage of [x]. All three count elements. *)

val flatten : ?start_dim:int -> ?end_dim:int -> ('a, 'b) t -> ('a, 'b) t
(** Makes one axis of those from the start to the end; by default of all. *)

val unflatten : int -> int array -> ('a, 'b) t -> ('a, 'b) t
(** [unflatten axis sizes x]. *)

val squeeze : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t
(** Removes the [axes], which must have size 1; by default all that do. *)

val unsqueeze : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t
(** Adds axes of size 1, at these positions of the result. *)

val expand_dims : int array -> ('a, 'b) t -> ('a, 'b) t
val squeeze_axis : int -> ('a, 'b) t -> ('a, 'b) t
val unsqueeze_axis : int -> ('a, 'b) t -> ('a, 'b) t

val transpose : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t
(** Permutes the axes; by default reverses them. *)

val moveaxis : int -> int -> ('a, 'b) t -> ('a, 'b) t
val swapaxes : int -> int -> ('a, 'b) t -> ('a, 'b) t
val flip : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t

val roll : ?axis:int -> int -> ('a, 'b) t -> ('a, 'b) t
(** Without an [axis], rolls the flattened elements. *)

val pad : (int * int) array -> 'a -> ('a, 'b) t -> ('a, 'b) t
(** By a pair of amounts for each axis, none negative. *)

val shrink : (int * int) array -> ('a, 'b) t -> ('a, 'b) t
(** To a start and a stop for each axis. *)

val tile : int array -> ('a, 'b) t -> ('a, 'b) t

val repeat : ?axis:int -> int -> ('a, 'b) t -> ('a, 'b) t
(** Repeats each element; without an [axis], of the flattened tensor. *)

val concatenate : ?axis:int -> ('a, 'b) t list -> ('a, 'b) t
(** Without an [axis], of the flattened tensors. *)

val stack : ?axis:int -> ('a, 'b) t list -> ('a, 'b) t
val vstack : ('a, 'b) t list -> ('a, 'b) t
val hstack : ('a, 'b) t list -> ('a, 'b) t
val dstack : ('a, 'b) t list -> ('a, 'b) t

val split : axis:int -> int -> ('a, 'b) t -> ('a, 'b) t list
(** Into that many equal parts. *)

val array_split : axis:int -> [ `Count of int | `Indices of int list ] -> ('a, 'b) t -> ('a, 'b) t list
(** Into nearly equal parts, or before each of the indices. *)

(** {1 Indexing} *)

(** What to take along an axis. Each [L] or [M] selects along its own axes, and makes the result a copy. *)
type index =
  | I of int  (** One position, which removes the axis. *)
  | L of int list
  | R of int * int  (** From a start, up to a stop. *)
  | Rs of int * int * int  (** With a step, which may be negative. *)
  | A  (** Everything. *)
  | M of mask
  | N  (** A new axis. *)

val slice : index list -> ('a, 'b) t -> ('a, 'b) t

val set_slice : index list -> ('a, 'b) t -> ('a, 'b) t -> unit
(** [set_slice indices x value]. *)

val get : int list -> ('a, 'b) t -> ('a, 'b) t
val set : int list -> ('a, 'b) t -> ('a, 'b) t -> unit
val item : int list -> ('a, 'b) t -> 'a
val set_item : int list -> 'a -> ('a, 'b) t -> unit

val take : ?axis:int -> ?mode:[ `raise | `wrap | `clip ] -> indices -> ('a, 'b) t -> ('a, 'b) t
(** Without an [axis], from the flattened tensor. [mode] says what becomes of an index out of range. *)

val take_along_axis : axis:int -> indices -> ('a, 'b) t -> ('a, 'b) t

(** These write [values], which broadcast, where {!take} and {!take_along_axis} would read. *)

val put : ?axis:int -> indices:indices -> values:('a, 'b) t -> ?mode:[ `raise | `wrap | `clip ] -> ('a, 'b) t -> unit
val put_along_axis : axis:int -> indices:indices -> values:('a, 'b) t -> ('a, 'b) t -> unit

val compress : ?axis:int -> condition:mask -> ('a, 'b) t -> ('a, 'b) t
(** The slices along an [axis], or the elements, for which the condition holds. *)

val extract : condition:mask -> ('a, 'b) t -> ('a, 'b) t
(** The elements where a condition of the same shape holds. *)

val nonzero : ('a, 'b) t -> indices array
(** For each axis, the positions of the elements that are not zero. *)

val argwhere : ('a, 'b) t -> indices
(** A row of positions for each such element. *)

val one_hot : num_classes:int -> ('a, 'b) t -> mask
(** An index out of range gives a row of zeros. *)

(** {1 Products} *)

(** [dot] sums over the last axis of the first and the last but one of the second. [vdot] flattens both. *)

val matmul : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val dot : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val vdot : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val inner : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val outer : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val kron : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val vecdot : ?axis:int -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val cross : ?axis:int -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

val tensordot : ?axes:int array * int array -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** By default sums over the last two axes of the first and the first two of the second. *)

val einsum : string -> ('a, 'b) t array -> ('a, 'b) t
val multi_dot : ('a, 'b) t array -> ('a, 'b) t
val matrix_power : ('a, 'b) t -> int -> ('a, 'b) t
val matrix_transpose : ('a, 'b) t -> ('a, 'b) t
val diagonal : ?offset:int -> ?axis1:int -> ?axis2:int -> ('a, 'b) t -> ('a, 'b) t

val trace : ?offset:int -> ('a, 'b) t -> ('a, 'b) t
(** Over the last two axes. *)

(** {1 Linear algebra}

    Over the last two axes. *)

type order = [ `Fro | `Nuc | `One | `Two | `Inf | `NegOne | `NegTwo | `NegInf | `P of float ]

val cholesky : ?upper:bool -> ('a, 'b) t -> ('a, 'b) t
val qr : ?mode:[ `Reduced | `Complete ] -> ('a, 'b) t -> ('a, 'b) t * ('a, 'b) t

val svd : ?full_matrices:bool -> ('a, 'b) t -> ('a, 'b) t * (float, float64_elt) t * ('a, 'b) t
(** U, the singular values and V's conjugate transpose; reduced by default. *)

val svdvals : ('a, 'b) t -> (float, float64_elt) t
val eig : ('a, 'b) t -> (Complex.t, complex64_elt) t * (Complex.t, complex64_elt) t
val eigvals : ('a, 'b) t -> (Complex.t, complex64_elt) t
val eigh : ?uplo:[ `L | `U ] -> ('a, 'b) t -> (float, float64_elt) t * ('a, 'b) t
val eigvalsh : ?uplo:[ `L | `U ] -> ('a, 'b) t -> (float, float64_elt) t

val norm : ?ord:order -> ?axes:int array -> ?keepdims:bool -> ('a, 'b) t -> ('a, 'b) t
(** A vector norm over one axis and a matrix norm over two. *)

val cond : ?p:order -> ('a, 'b) t -> ('a, 'b) t
val det : ('a, 'b) t -> ('a, 'b) t
val inv : ('a, 'b) t -> ('a, 'b) t

val slogdet : ('a, 'b) t -> (float, float32_elt) t * (float, float32_elt) t
(** The determinant's sign, and the logarithm of its size. *)

val matrix_rank : ?tol:float -> ?rtol:float -> ?hermitian:bool -> ('a, 'b) t -> int
val solve : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t

val lstsq : ?rcond:float -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t * ('a, 'b) t * int * (float, float64_elt) t
(** The solution, each column's sum of squared residuals, the rank and the singular values. *)

val pinv : ?rtol:float -> ?hermitian:bool -> ('a, 'b) t -> ('a, 'b) t
val tensorsolve : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
val tensorinv : ?ind:int -> ('a, 'b) t -> ('a, 'b) t

(** {1 Fourier transforms}

    [n] and [s] are the lengths of the signal, to which the input is cut or padded. *)

type fft_norm = [ `Backward | `Forward | `Ortho ]

val fft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val ifft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val rfft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (float, 'b) t -> (Complex.t, complex64_elt) t
val ihfft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (float, 'b) t -> (Complex.t, complex64_elt) t
val irfft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (Complex.t, 'b) t -> (float, float64_elt) t
val hfft : ?axis:int -> ?n:int -> ?norm:fft_norm -> (Complex.t, 'b) t -> (float, float64_elt) t
val fft2 : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val ifft2 : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val fftn : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val ifftn : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (Complex.t, 'b) t
val rfft2 : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (float, 'b) t -> (Complex.t, complex64_elt) t
val rfftn : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (float, 'b) t -> (Complex.t, complex64_elt) t
val irfft2 : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (float, float64_elt) t
val irfftn : ?axes:int array -> ?s:int array -> ?norm:fft_norm -> (Complex.t, 'b) t -> (float, float64_elt) t
val fftfreq : ?d:float -> int -> (float, float64_elt) t
val rfftfreq : ?d:float -> int -> (float, float64_elt) t
val fftshift : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t
val ifftshift : ?axes:int array -> ('a, 'b) t -> ('a, 'b) t

(** {1 Convolution and pooling} *)

type padding = [ `Valid | `Same | `Full ]
(** None; enough for [length / stride] windows, rounded up, with an odd cell first; or a window less one cell on each
    side. *)

type ('size, 'a, 'b) convolution =
  ?groups:int -> ?stride:'size -> ?padding_mode:padding -> ?dilation:'size -> ?fillvalue:'a -> ?bias:('a, 'b) t ->
  ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
(** Of a batch of channels by a kernel, which is flipped. *)

val convolve1d : (int, 'a, 'b) convolution
val convolve2d : (int * int, 'a, 'b) convolution

(** The same with the kernel as it is. For [`Same], an odd cell goes last. *)

val correlate1d : (int, 'a, 'b) convolution
val correlate2d : (int * int, 'a, 'b) convolution

type ('size, 'rest) pooling =
  kernel_size:'size -> ?stride:'size -> ?dilation:'size -> ?padding_spec:padding -> ?ceil_mode:bool -> 'rest
(** The stride is by default the size. *)

val avg_pool1d : (int, ?count_include_pad:bool -> (float, 'b) t -> (float, 'b) t) pooling
val avg_pool2d : (int * int, ?count_include_pad:bool -> (float, 'b) t -> (float, 'b) t) pooling

(** The indices count within each window, in row-major order. *)

val max_pool1d : (int, ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * indices option) pooling
val max_pool2d : (int * int, ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * indices option) pooling
val min_pool1d : (int, ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * indices option) pooling
val min_pool2d : (int * int, ?return_indices:bool -> ('a, 'b) t -> ('a, 'b) t * indices option) pooling

val max_unpool1d : ('a, 'b) t -> indices -> kernel_size:int -> ('a, 'b) t
(** Puts each value back at its index in a window of zeros. *)

val max_unpool2d : ('a, 'b) t -> indices -> kernel_size:int * int -> ('a, 'b) t

val im2col :
  kernel_size:int array -> stride:int array -> dilation:int array -> padding:(int * int) array -> ('a, 'b) t -> ('a, 'b) t
(** For each item of a batch, a column for each window, with the cells of each channel in turn. *)

val col2im :
  output_size:int array -> kernel_size:int array -> stride:int array -> dilation:int array ->
  padding:(int * int) array -> ('a, 'b) t -> ('a, 'b) t
(** Adds such columns back into images. *)

(** {1 Element by element}

    These run OCaml for each element, in row-major order, so they are slow. *)

val map_item : ('a -> 'a) -> ('a, 'b) t -> ('a, 'b) t
val iter_item : ('a -> unit) -> ('a, 'b) t -> unit
val fold_item : ('c -> 'a -> 'c) -> 'c -> ('a, 'b) t -> 'c

(** The same with tensors of rank 0, through which gradients flow. *)

val map : (('a, 'b) t -> ('a, 'b) t) -> ('a, 'b) t -> ('a, 'b) t
val iter : (('a, 'b) t -> unit) -> ('a, 'b) t -> unit
val fold : ('c -> ('a, 'b) t -> 'c) -> 'c -> ('a, 'b) t -> 'c

(** {1 Text} *)

(** The elements, shortened if they are many, with the dtype and the shape. *)

val pp : Format.formatter -> ('a, 'b) t -> unit
val to_string : ('a, 'b) t -> string
val print : ('a, 'b) t -> unit

(** All elements, and nothing else. *)

val pp_data : Format.formatter -> ('a, 'b) t -> unit
val data_to_string : ('a, 'b) t -> string
val print_data : ('a, 'b) t -> unit

(** As in ["float32"] and ["[2x3]"]. *)

val pp_dtype : Format.formatter -> ('a, 'b) dtype -> unit
val dtype_to_string : ('a, 'b) dtype -> string
val pp_shape : Format.formatter -> int array -> unit
val shape_to_string : int array -> string

(** For any printer. *)

val format_to_string : (Format.formatter -> 'a -> unit) -> 'a -> string
val print_with_formatter : (Format.formatter -> 'a -> unit) -> 'a -> unit

(** {1 Gradients} *)

val grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('a, 'b) t
(** The gradient of a function that gives one real number. Calls nest, which gives higher derivatives. *)

val value_and_grad : (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t * ('a, 'b) t
val grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('a, 'b) t list
val value_and_grads : (('a, 'b) t list -> ('c, 'd) t) -> ('a, 'b) t list -> ('c, 'd) t * ('a, 'b) t list

val detach : ('a, 'b) t -> ('a, 'b) t
(** The same elements, through which no gradient flows. *)

(** {1 Plans}

    {!Plan} has these for tensors of mixed dtypes, and lazy mode. *)

val jit : ?strict:bool -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t
(** [jit f] runs [f] once for each new signature, and after that replays its kernels, fused. It holds the plans, so bind
    it once and call it often. If [f] reads elements on the host it runs every time, or with [strict] is an error. *)

val jits : ?strict:bool -> (('a, 'b) t list -> ('c, 'd) t list) -> ('a, 'b) t list -> ('c, 'd) t list

val compile :
  ?strict:bool -> (('a, 'b) t list -> ('c, 'd) t list) -> (('a, 'b) t list -> ('c, 'd) t list) * Plan.compiled
(** What {!jits} gives, and its plans for {!Plan.describe}. *)

val vmap : ?in_axis:int -> ?out_axis:int -> (('a, 'b) t -> ('c, 'd) t) -> ('a, 'b) t -> ('c, 'd) t
(** [vmap f x] applies [f] to each slice of [x] along [in_axis], and stacks the results along [out_axis]. Both are 0 by
    default. *)

val vmaps :
  ?in_axes:int option list -> ?out_axes:int option list -> (('a, 'b) t list -> ('c, 'd) t list) -> ('a, 'b) t list ->
  ('c, 'd) t list
(** [None] marks an input that is passed whole, or an output that is the same for every slice. *)

val realize : ('a, 'b) t -> ('a, 'b) t
(** The same tensor, once the kernels that {!Plan.lazily} deferred for it have run. *)

(** Operators, for a local open: [Nx.Infix.((x *@ w) + b)]. Those with [$] take a number on the right. [/@] solves,
    [<.>] is {!dot}, and [@=] and [@||] join along axes 0 and 1. *)
module Infix : sig
  val ( + ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( - ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( * ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( / ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( ** ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( *@ ) : ('a, 'b) t -> ('a, 'b) t -> ('a, 'b) t
  val ( +$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( -$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( *$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( /$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( **$ ) : ('a, 'b) t -> 'a -> ('a, 'b) t
  val ( ~- ) : ('a, 'b) t -> ('a, 'b) t
  val ( < ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( <= ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( > ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( >= ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( = ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( <> ) : ('a, 'b) t -> ('a, 'b) t -> mask
  val ( =$ ) : ('a, 'b) t -> 'a -> mask
  val ( <>$ ) : ('a, 'b) t -> 'a -> mask
  val ( <$ ) : ('a, 'b) t -> 'a -> mask
  val ( >$ ) : ('a, 'b) t -> 'a -> mask
  val ( <=$ ) : ('a, 'b) t -> 'a -> mask
  val ( >=$ ) : ('a, 'b) t -> 'a -> mask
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
  val ( .%[] ) : ('a, 'b) t -> index list -> ('a, 'b) t
  val ( .%[]<- ) : ('a, 'b) t -> index list -> ('a, 'b) t -> unit
end
