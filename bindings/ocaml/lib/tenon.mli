(** Tensors, linear algebra, FFT, neural-network operators, autograd and tracing. [docs/ocaml.md] is the quick start. *)

include module type of struct
  include Types
end

module Nx = Nx
(** NumPy's style, with the dtype in the type. *)

module Typed = Typed
(** To be opened: {!Nx}, and layers, optimizers, files and models for its tensors. *)

module Raven = Raven
(** To be opened in a program that was written for Raven. *)

module Raw = Raw
(** Every operator and function, with PyTorch's meaning. *)

module Autograd = Autograd
module Model = Model
module Plan = Plan
module Trace = Trace
module Tensor = Raw.Tensor
module Tensor_map = Raw.Tensor_map
module Generator = Raw.Generator
module Layer = Raw.Layer
module Optimizer = Raw.Optimizer
module Loader = Raw.Loader

val load_string : string -> tensor_map
(** What [Raw.load] gives for a file with these bytes. *)

val pp : Format.formatter -> tensor -> unit
