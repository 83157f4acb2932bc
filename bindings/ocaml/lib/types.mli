(** The types that every module shares. *)

(** Handles. The collector releases them, and knows how much memory each one holds. *)

type tensor
type tensor_map
type generator
type layer
type optimizer

type callback
(** A function from tensors to tensors that Tenon can call. *)

type model
(** An ONNX file or a PyTorch .pt2 export, ready to run. *)

type loader
(** What gives the batches of a data set. *)

type dtype = U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 | F16 | BF16 | F32 | F64 | C64 | C128 | Boolean
type memory_format = Contiguous | Preserve | ChannelsLast | ChannelsLast3d

(** What a backward pass does with the graph: frees it, keeps it, or keeps it and records the pass too. *)
type graph = Free_graph | Retain_graph | Create_graph

(** One number. The bits of a [UInt64] are read as unsigned. *)
type scalar = Bool of bool | Int of int | Int64 of int64 | UInt64 of int64 | Float of float | Complex of Complex.t

(** An input or an output of a model. *)
module Port : sig
  (** A size that varies has the file's name for it, which may be empty. *)
  type size = Fixed of int | Dynamic of string

  type t = {
    name : string;
    dtype : dtype option;  (** [None] if the file does not say. *)
    sizes : size array option;  (** [None] if the file does not say how many there are. *)
    is_sequence : bool;  (** Whether it stands for any number of such tensors. *)
    is_optional : bool;  (** Whether it may be left out. *)
  }
end

type error =
  | Argument | Handle | Shape | Dtype | Index | Numeric | Autograd | Memory | Io | Format | Device | Limit | Callback
  | Internal

exception Error of error * string
(** Any failure. The message names the operator, the argument and the values. *)

type device = private int

val cpu : device

val cuda : int -> device
(** The NVIDIA GPU with this index. *)

val callback : (tensor list -> tensor list) -> callback
(** An exception that the function raises fails the call that it serves, with [Error (Callback, _)]. *)
