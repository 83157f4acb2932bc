-- | Tensors, linear algebra, FFT, neural-network operators, autograd and tracing. @docs\/haskell.md@ is the quick start.
--
-- Import this qualified: it has its own @sum@, @max@ and @take@. An operator is pure unless it draws random numbers or
-- writes to an argument. A failure is a 'TenonError', thrown where the result is forced.
--
-- "Tenon.Parameterized" and "Tenon.Optim" train records purely, "Tenon.Index" has @(!)@, and "Tenon.Options" has settings by name.
module Tenon
  ( -- * Types
    Tensor, TensorMap, Generator, Layer, Optimizer, Function, Model, Loader, Port (..), Size (..)
  , DType (..), Device, cpu, cuda, MemoryFormat (..), Graph (..), Scalar (..), scalar, Optional
  , Options, optionDType, optionDevice, optionRequiresGrad, defaultOptions, ofDType
  , TenonError (..), ErrorKind (..)
    -- * Elements
  , module Tenon.Data
  , module Tenon.Nested
    -- * Gradients
  , module Tenon.Autograd
    -- * Compiled functions and @vmap@
  , module Tenon.Plan
    -- * Modes and traces
  , module Tenon.Scope
    -- * Batches
  , module Tenon.Batches
    -- * Files, derivatives of functions, initial weights, threads and memory
  , module Tenon.Library
  , collect
    -- * Attention
  , module Tenon.Attention
    -- * Operators
  , module Tenon.Operators
  ) where

import Tenon.Attention
import Tenon.Autograd
import Tenon.Batches
import Tenon.Data
import Tenon.Instances (scalar)
import Tenon.Internal.Collect (collect)
import Tenon.Internal.Types
import Tenon.Library hiding
  (compile, compileWith, differentiate, setAutocast, setGradEnabled, setInferenceMode, setLazy, tracePop, tracePush, vmap, vmapWith)
import Tenon.Nested
import Tenon.Operators
import Tenon.Plan
import Tenon.Scope
import Prelude ()
