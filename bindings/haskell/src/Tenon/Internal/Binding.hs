-- | All that generated modules see. It holds no name that an operator might have.
module Tenon.Internal.Binding (module Exported) where

import Data.Word as Exported (Word64)
import Tenon.Internal.Call as Exported (Stub, call, compute, computeBriefly, computeView)
import Tenon.Internal.Marshal as Exported
import Tenon.Internal.Types as Exported
  ( DType (..), Device, Function, Generator, Graph (..), Layer, Loader, MemoryFormat (..), Model, Optimizer, Optional (..)
  , Options, Port, Scalar, Tensor, TensorMap, defaultOptions
  )
import Prelude as Exported (Bool (..), Double, IO, Int, Maybe (..), String, mempty, (<$), (<>))
