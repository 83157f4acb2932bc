(** Nx's convolution and pooling over the last axes, on tensors of any dtype. *)

open Types

type t

(** Where the last cell goes if [`Same] needs an odd number. [First_if_even] goes by the window's size. *)
type odd_cell = First | Last | First_if_even

type maker = odd_cell:odd_cell -> ?stride:int array -> ?dilation:int array -> ?padding:[ `Valid | `Same | `Full ] -> unit -> t

val of_kernel : int -> tensor -> maker
(** For a kernel over that many axes. *)

val of_pool : int array -> maker
(** The stride is by default the size. *)

val pad : (int * int) array -> scalar -> tensor -> tensor
(** The pairs are for the last axes, in order. *)

val correlate : t -> groups:int -> fill:scalar -> ?bias:tensor -> tensor -> tensor -> tensor
val convolve : t -> groups:int -> fill:scalar -> ?bias:tensor -> tensor -> tensor -> tensor
val average : t -> ceil_mode:bool -> count_include_pad:bool -> tensor -> tensor

val extreme : [ `Max | `Min ] -> t -> ceil_mode:bool -> tensor -> tensor * tensor
(** The values, and where in its window each one lies, counted in row-major order. *)

val unpool : t -> ?output_size:int array -> tensor -> tensor -> tensor
(** [unpool window values indices] undoes {!extreme}, with zeros for what is lost. *)

val im2col : size:int array -> stride:int array -> dilation:int array -> (int * int) array -> tensor -> tensor

val col2im :
  output_size:int array -> size:int array -> stride:int array -> dilation:int array -> (int * int) array -> tensor -> tensor
