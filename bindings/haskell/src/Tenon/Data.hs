{-# LANGUAGE FlexibleInstances #-}
{-# LANGUAGE ScopedTypeVariables #-}

-- | Moving elements between tensors and Haskell, and asking about a tensor.
module Tenon.Data
  ( Element, fromVector, fromList, newTensor, toVector, toList, item, shape, dtype, numel, loadBytes, loadModelBytes
  ) where

import Control.Exception (evaluate, throw)
import Data.Complex (Complex)
import Data.Proxy (Proxy (..))
import qualified Data.Vector.Storable as Vector
import qualified Data.Vector.Storable.Mutable as Mutable
import Foreign
import System.IO.Unsafe (unsafePerformIO)
import Tenon.Internal.Call
import Tenon.Internal.Marshal
import Tenon.Internal.Types
import qualified Tenon.Operators as Op
import qualified Tenon.Raw.Create as Raw
import qualified Tenon.Tensor as Tensor

-- | The types that tensors can be made of and read as.
class Storable a => Element a where
  -- | The dtype that is laid out as this type is, and the one that tensors of it have.
  dtypes :: proxy a -> (DType, DType)

instance Element Word8 where dtypes _ = (U8, U8)
instance Element Word16 where dtypes _ = (U16, U16)
instance Element Word32 where dtypes _ = (U32, U32)
instance Element Word64 where dtypes _ = (U64, U64)
instance Element Int8 where dtypes _ = (I8, I8)
instance Element Int16 where dtypes _ = (I16, I16)
instance Element Int32 where dtypes _ = (I32, I32)
instance Element Int64 where dtypes _ = (I64, I64)
instance Element Int where dtypes _ = (I64, I64)
instance Element Float where dtypes _ = (F32, F32)
instance Element Double where dtypes _ = (F64, F64)
instance Element (Complex Float) where dtypes _ = (C64, C64)
instance Element (Complex Double) where dtypes _ = (C128, C128)
instance Element Bool where dtypes _ = (I32, Boolean)

foreign import ccall "&hs_tn_tensor_from_data" fromData :: Stub

foreign import ccall "&hs_tn_tensor_copy_to" copyTo :: Stub

foreign import ccall "&hs_tn_load_buffer" loadBuffer :: Stub

foreign import ccall "&hs_tn_model_load_buffer" modelLoadBuffer :: Stub

vectorIn :: Storable a => Vector.Vector a -> Arguments
vectorIn elements = within (With (Vector.unsafeWith elements)) wordIn

-- | A tensor of the given shape with a copy of row-major elements.
fromVector :: forall a. Element a => [Int] -> Vector.Vector a -> Tensor
fromVector sizes elements = Op.reshape (Op.toDtype flat held) sizes
  where
    (laidOut, held) = dtypes (Proxy :: Proxy a)
    flat = compute fromData (vectorIn elements <> dtypeIn laidOut <> intsIn [Vector.length elements]) handleOut

fromList :: Element a => [Int] -> [a] -> Tensor
fromList sizes = fromVector sizes . Vector.fromList

-- | A copy of the elements as they are now, cut off from gradients. Each run of the action makes another, so it is safe to
-- write to, and it never goes stale.
newTensor :: Tensor -> IO Tensor
newTensor tensor = Raw.detach_t tensor >>= Raw.clone_t

-- | Reading shows what a tensor holds, however old that is.
asItIs :: Tensor -> IO Tensor
asItIs tensor = evaluate tensor {tensorOrigin = Given}

-- | The elements in row-major order, converted.
toVector :: forall a. Element a => Tensor -> Vector.Vector a
toVector given = unsafePerformIO $ do
  tensor <- asItIs given
  let (laidOut, held) = dtypes (Proxy :: Proxy a)
      bytes = numel tensor * sizeOf (undefined :: a)
      converted = Op.toDtype (Op.toDtype (Op.detach tensor) held) laidOut
  elements <- Mutable.unsafeNew (numel tensor)
  Mutable.unsafeWith elements (\buffer -> call copyTo (handleIn converted <> wordIn buffer <> intIn bytes) unitOut)
  Vector.unsafeFreeze elements

toList :: Element a => Tensor -> [a]
toList = Vector.toList . toVector

-- | The value of a tensor with one element.
item :: Element a => Tensor -> a
item given
  | numel tensor == 1 = Vector.head (toVector tensor)
  | otherwise = throw (TenonError ShapeError ("item: the shape " ++ show (shape tensor) ++ " is not one element"))
  where
    tensor = unsafePerformIO (asItIs given)

shape :: Tensor -> [Int]
shape = unsafePerformIO . Tensor.shape

dtype :: Tensor -> DType
dtype = unsafePerformIO . Tensor.dtype

numel :: Tensor -> Int
numel = unsafePerformIO . Tensor.numel

-- | What @load@ gives for a file with these bytes.
loadBytes :: Vector.Vector Word8 -> IO TensorMap
loadBytes bytes = call loadBuffer (vectorIn bytes <> intIn (Vector.length bytes)) handleOut

-- | What 'Tenon.Model.loadWith' gives for a file with these bytes, which must have no external data.
loadModelBytes :: Vector.Vector Word8 -> Device -> IO Model
loadModelBytes bytes device = call modelLoadBuffer (vectorIn bytes <> intIn (Vector.length bytes) <> deviceIn device) handleOut
