(** Nx's convolution and pooling over the last axes, on tensors of any dtype. *)

open Types

type t = { size : int array; stride : int array; dilation : int array; padding : [ `Valid | `Same | `Full ] }

val pad : (int * int) array -> scalar -> tensor -> tensor
(** The pairs are for the last axes, in order. *)

val convolve : t -> groups:int -> fill:scalar -> ?bias:tensor -> tensor -> tensor -> tensor
val average : t -> ceil_mode:bool -> count_include_pad:bool -> tensor -> tensor

val extreme : [ `Max | `Min ] -> t -> ceil_mode:bool -> tensor -> tensor * tensor
(** The values, and where in its window each one lies, counted in row-major order. *)

val unpool : int array -> tensor -> tensor -> tensor
(** [unpool size values indices] undoes {!extreme} for windows that tile their input. *)

val im2col : size:int array -> stride:int array -> dilation:int array -> (int * int) array -> tensor -> tensor

val col2im :
  output_size:int array -> size:int array -> stride:int array -> dilation:int array -> (int * int) array -> tensor -> tensor
