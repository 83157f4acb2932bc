include Types
module Nx = Nx
module Typed = Typed
module Raven = Raven
module Raw = Raw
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

external load_string : string -> tensor_map = "ml_tenon_load_string"

let pp = Element.pp
