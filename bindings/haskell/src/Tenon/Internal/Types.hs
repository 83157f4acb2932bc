{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE MultiParamTypeClasses #-}
{-# LANGUAGE TypeFamilies #-}

-- | The types that every module shares.
module Tenon.Internal.Types (module Tenon.Internal.Types, Scalar (..)) where

import Control.Exception (Exception (..))
import Data.IORef (IORef)
import Data.Int (Int32)
import Foreign.ForeignPtr (FinalizerPtr, ForeignPtr, touchForeignPtr)
import Foreign.ForeignPtr.Unsafe (unsafeForeignPtrToPtr)
import Foreign.Ptr (Ptr)
import Tenon.Internal.Scalar (Scalar (..))

-- | A handle, which the collector releases.
class Handle h where
  wrap :: ForeignPtr () -> h
  unwrap :: h -> ForeignPtr ()
  releaser :: proxy h -> FinalizerPtr ()

keeping :: Handle h => h -> (Ptr () -> IO r) -> IO r
keeping handle use = use (unsafeForeignPtrToPtr (unwrap handle)) <* touchForeignPtr (unwrap handle)
{-# INLINE keeping #-}

-- | An n-dimensional array.
data Tensor = Tensor
  { tensorHandle :: ForeignPtr () -- ^ A literal gets one only if it meets a tensor.
  , tensorOrigin :: !Origin
  }

-- | Whether a tensor was made in 'IO', stands for a number, or is the result of a pure operator.
data Origin = Given | Literal Scalar | Computed !Lineage

-- | What "Tenon.Internal.Lineage" knows of a pure result.
data Lineage = Lineage
  { lineageCall :: !Int -- ^ The number of the call that made it.
  , lineageVersion :: !Int -- ^ Its own version then.
  , lineageSources :: ![Source]
  , lineageWasDemanded :: !(IORef Bool) -- ^ Whether an operator forced it, and not the program.
  , lineageIsSealed :: !(IORef Bool) -- ^ Whether a backward pass through it would fail.
  }

-- | A tensor as it was when an operator read it. The handle may have been released since, unless there is a keeper.
data Source = Source {sourceHandle :: !(Ptr ()), sourceVersion :: !Int, sourceKeeper :: !(Maybe (ForeignPtr ()))}

instance Handle Tensor where
  wrap pointer = Tensor pointer Given
  unwrap = tensorHandle
  releaser _ = releaseTensor

foreign import ccall "&tenon_hs_release_tensor" releaseTensor :: FinalizerPtr ()

-- | Tensors by name, in the order in which they were added.
newtype TensorMap = TensorMap (ForeignPtr ())

instance Handle TensorMap where
  wrap = TensorMap
  unwrap (TensorMap pointer) = pointer
  releaser _ = releaseTensorMap

foreign import ccall "&tenon_hs_release_tensor_map" releaseTensorMap :: FinalizerPtr ()

-- | A stream of random numbers.
newtype Generator = Generator (ForeignPtr ())

instance Handle Generator where
  wrap = Generator
  unwrap (Generator pointer) = pointer
  releaser _ = releaseGenerator

foreign import ccall "&tenon_hs_release_generator" releaseGenerator :: FinalizerPtr ()

-- | A part of a model, with its parameters.
newtype Layer = Layer (ForeignPtr ())

instance Handle Layer where
  wrap = Layer
  unwrap (Layer pointer) = pointer
  releaser _ = releaseLayer

foreign import ccall "&tenon_hs_release_layer" releaseLayer :: FinalizerPtr ()

-- | What updates parameters from their gradients.
newtype Optimizer = Optimizer (ForeignPtr ())

instance Handle Optimizer where
  wrap = Optimizer
  unwrap (Optimizer pointer) = pointer
  releaser _ = releaseOptimizer

foreign import ccall "&tenon_hs_release_optimizer" releaseOptimizer :: FinalizerPtr ()

-- | A function from tensors to tensors that Tenon can call.
newtype Function = Function (ForeignPtr ())

instance Handle Function where
  wrap = Function
  unwrap (Function pointer) = pointer
  releaser _ = releaseFunction

foreign import ccall "&tenon_hs_release_function" releaseFunction :: FinalizerPtr ()

-- | An ONNX file or a PyTorch @.pt2@ export, ready to run.
newtype Model = Model (ForeignPtr ())

instance Handle Model where
  wrap = Model
  unwrap (Model pointer) = pointer
  releaser _ = releaseModel

foreign import ccall "&tenon_hs_release_model" releaseModel :: FinalizerPtr ()

-- | What gives the batches of a data set.
newtype Loader = Loader (ForeignPtr ())

instance Handle Loader where
  wrap = Loader
  unwrap (Loader pointer) = pointer
  releaser _ = releaseLoader

foreign import ccall "&tenon_hs_release_loader" releaseLoader :: FinalizerPtr ()

-- | An input or an output of a model.
data Port = Port
  { portName :: String
  , portDType :: Maybe DType -- ^ 'Nothing' if the file does not say.
  , portSizes :: Maybe [Size] -- ^ 'Nothing' if the file does not say how many there are.
  , portIsSequence :: Bool -- ^ Whether it stands for any number of such tensors.
  , portIsOptional :: Bool -- ^ Whether it may be left out.
  }
  deriving (Eq, Show)

-- | The size of one dimension. One that varies has the file's name for it, which may be empty.
data Size = Fixed Int | Dynamic String
  deriving (Eq, Show)

-- | A Haskell thread's modes and trace contexts.
newtype Context = Context (ForeignPtr ())

instance Handle Context where
  wrap = Context
  unwrap (Context pointer) = pointer
  releaser _ = releaseContext

foreign import ccall "&tenon_hs_release_context" releaseContext :: FinalizerPtr ()

-- | The type of a tensor's elements.
data DType = U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 | F16 | BF16 | F32 | F64 | C64 | C128 | Boolean
  deriving (Eq, Ord, Show, Enum, Bounded)

-- | Where a tensor lives.
newtype Device = Device Int32
  deriving (Eq, Ord, Show)

cpu :: Device
cpu = Device 0

-- | The NVIDIA GPU with this index. A call that is given one which the machine lacks says why.
cuda :: Int -> Device
cuda index
  | index >= 0 && index < 65536 = Device (65536 + fromIntegral index)
  | otherwise = Device (-1)

data MemoryFormat = Contiguous | Preserve | ChannelsLast | ChannelsLast3d
  deriving (Eq, Show, Enum)

-- | What a backward pass does with the graph: frees it, keeps it, or keeps it and records the pass too.
data Graph = FreeGraph | RetainGraph | CreateGraph
  deriving (Eq, Show, Enum)

-- | How a new tensor is made. Start from 'defaultOptions' or 'ofDType'.
data Options = Options {optionDType :: Maybe DType, optionDevice :: Device, optionRequiresGrad :: Bool}
  deriving (Eq, Show)

defaultOptions :: Options
defaultOptions = Options Nothing cpu False

ofDType :: DType -> Options
ofDType dtype = defaultOptions {optionDType = Just dtype}

-- | @t@ is @a@ or @Maybe a@. The incoherence lets a literal, whose type is not yet known, count as an @a@.
class Optional a t where
  optional :: t -> Maybe a

instance {-# INCOHERENT #-} a ~ t => Optional a t where
  optional = Just

instance a ~ b => Optional a (Maybe b) where
  optional = id

-- | The kinds of failure, in the order of the C statuses.
data ErrorKind
  = ArgumentError | HandleError | ShapeError | DTypeError | IndexError | NumericError | AutogradError | MemoryError
  | IOFailure | FormatError | DeviceError | LimitError | CallbackError | InternalError
  deriving (Eq, Show, Enum, Bounded)

-- | Any failure. The message names the operator, the argument and the values.
data TenonError = TenonError {errorKind :: ErrorKind, errorMessage :: String}
  deriving (Eq)

instance Show TenonError where
  show = errorMessage

instance Exception TenonError
