(** [open Tenon.Typed] gives {!Nx}, and all that training needs for its tensors. It hides no name of the standard library. *)

module Nx = Nx
module Autograd = Autograd
module Plan = Plan
module Trace = Trace
module Generator = Raw.Generator

val manual_seed : int -> unit

val backward : (float, 'b) Nx.t -> unit
(** Adds the gradient of one number to that of each parameter. *)

val grad_of : ('a, 'b) Nx.t -> ('a, 'b) Nx.t option
(** What {!backward} has collected for a parameter. *)

val jit2 :
  ?strict:bool -> (('a, 'b) Nx.t -> ('c, 'd) Nx.t -> ('e, 'f) Nx.t) -> ('a, 'b) Nx.t -> ('c, 'd) Nx.t -> ('e, 'f) Nx.t
(** {!Nx.jit} for two dtypes, as a training step has for its inputs and labels. *)

(** A tensor of any dtype. *)
type any = Any : ('a, 'b) Nx.t -> any

(** Tensors by name, and their files. *)
module Tensor_map : sig
  include module type of Raw.Tensor_map

  val set : name:string -> Types.tensor_map -> ('a, 'b) Nx.t -> unit

  val get : name:string -> ('a, 'b) Nx.dtype -> Types.tensor_map -> ('a, 'b) Nx.t
  (** The tensor itself if it has the dtype, and otherwise a converted copy. *)

  val of_list : (string * ('a, 'b) Nx.t) list -> Types.tensor_map
  val names : Types.tensor_map -> string list
  val load : string -> Types.tensor_map
  val save : path:string -> Types.tensor_map -> unit
end

module Layer : sig
  include module type of Raw.Layer

  val forward : Types.layer -> (float, 'b) Nx.t -> (float, 'b) Nx.t

  val forward_as : ('c, 'd) Nx.dtype -> Types.layer -> ('a, 'b) Nx.t -> ('c, 'd) Nx.t
  (** For a result of another dtype, as an embedding has. *)

  val apply : Types.layer -> (float, 'b) Nx.t list -> (float, 'b) Nx.t list
  (** For a layer that takes or gives several tensors. *)

  (** What a call of a layer is told. *)
  type ('a, 'b) call = {
    own : string -> ('a, 'b) Nx.t;  (** A parameter or a buffer, which is another tensor once the layer has moved. *)
    training : bool;
  }

  val define :
    ?parameters:(string * ('c, 'd) Nx.t) list -> ?buffers:(string * ('c, 'd) Nx.t) list -> ?layers:(string * Types.layer) list ->
    title:string -> ('a, 'b) Nx.dtype -> ('c, 'd) Nx.dtype -> (('c, 'd) call -> ('a, 'b) Nx.t -> ('c, 'd) Nx.t) -> Types.layer
  (** [define ~title input output forward] is a layer of your own between two dtypes. It may call its inner [layers]. *)
end

module Optimizer : sig
  include module type of Raw.Optimizer

  val clip_grad_norm : limit:float -> Types.tensor_map -> Nx.float64_t
  (** Scales the parameters' gradients down to that joint norm, and gives the norm that they had. It can be compiled. *)
end

(** Each fills a weight of the shape [[| outputs; inputs; ... |]] by PyTorch's formula, and gives it back. *)
module Init : sig
  val gain : ?slope:float -> string -> float
  val xavier_uniform : ?gain:float -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val xavier_normal : ?gain:float -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val orthogonal : ?gain:float -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val kaiming_uniform : ?gain:float -> ?fan_out:bool -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val kaiming_normal : ?gain:float -> ?fan_out:bool -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t

  val truncated_normal :
    ?mean:float -> ?deviation:float -> ?low:float -> ?high:float -> ?generator:Types.generator -> (float, 'b) Nx.t -> (float, 'b) Nx.t
end

(** Each takes a prediction and then its target, and gives the mean over the batch. *)
module Loss : sig
  val cross_entropy : ?label_smoothing:float -> (float, 'b) Nx.t -> Nx.int64_t -> (float, 'b) Nx.t
  (** The classes run along the last axis of the scores. *)

  val binary_cross_entropy_with_logits : (float, 'b) Nx.t -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val mse : (float, 'b) Nx.t -> (float, 'b) Nx.t -> (float, 'b) Nx.t
  val l1 : (float, 'b) Nx.t -> (float, 'b) Nx.t -> (float, 'b) Nx.t
end

(** Batches of inputs and their labels. The order depends only on the seed and the epoch. *)
module Loader : sig
  type 'batch t

  val of_tensors :
    ?shuffle:bool -> ?seed:int64 -> ?drop_last:bool -> batch_size:int -> ('a, 'b) Nx.t -> ('c, 'd) Nx.t ->
    (('a, 'b) Nx.t * ('c, 'd) Nx.t) t
  (** The first axis counts the samples. Tenon's own thread fetches ahead. *)

  val create : ?shuffle:bool -> ?seed:int64 -> ?drop_last:bool -> samples:int -> batch_size:int -> (int array -> 'batch) -> 'batch t
  (** The function makes a batch of the samples with some indices. It runs on the thread that iterates. *)

  val shard : rank:int -> ranks:int -> 'batch t -> unit
  val size : 'batch t -> int
  val iter : epoch:int -> ('batch -> unit) -> 'batch t -> unit
end

module Model : sig
  include module type of Model

  val run : ('a, 'b) Nx.dtype -> Types.model -> any list -> ('a, 'b) Nx.t list
  (** All outputs, converted to the dtype. [run_named] keeps theirs. *)

  val call : Types.model -> ('a, 'b) Nx.t -> ('a, 'b) Nx.t
  (** The first output for one input. *)
end
