{- HLINT ignore "Use camelCase" -}

-- | The methods of libtorch-ffi that are no operator's.
module Tenon.Raw.Queries
  ( tensor_dim, tensor_ndimension, tensor_numel, tensor_sizes, tensor_size_l
  , tensor_strides, tensor_stride_l, tensor_storage_offset, tensor_scalar_type, tensor_is_contiguous
  , tensor_is_floating_point, tensor_is_complex, tensor_is_cuda, tensor_is_same_t, tensor_options
  , tensor_item, tensor_item_float, tensor_item_double, tensor_item_int64_t, tensor_requires_grad
  , tensor_set_requires_grad_b, tensor_requires_grad__b, tensor_retain_grad, tensor_is_leaf, tensor_grad
  , tensor_backward, tensor_data, tensor_contiguous, tensor_resize__l, tensor_to_sbb
  , tensor_toType_s, tensor_cpu, tensor_cuda, tensor_where_tt
  ) where

import Control.Exception (evaluate)
import Data.Int (Int64)
import Tenon.Data (Element, item)
import Tenon.Internal.Types
import Tenon.Raw.Create
import Tenon.Raw.Pointwise
import qualified Tenon.Tensor as Tensor

-- | It reads a view of its own, which GHC cannot share with an earlier read.
itemNow :: Element a => Tensor -> IO a
itemNow x = detach_t x >>= evaluate . item

tensor_dim :: Tensor -> IO Int
tensor_dim = fmap length . Tensor.shape

tensor_ndimension :: Tensor -> IO Int
tensor_ndimension = tensor_dim

tensor_numel :: Tensor -> IO Int
tensor_numel = Tensor.numel

tensor_sizes :: Tensor -> IO [Int]
tensor_sizes = Tensor.shape

tensor_size_l :: Tensor -> Int -> IO Int
tensor_size_l = Tensor.size

tensor_strides :: Tensor -> IO [Int]
tensor_strides = Tensor.strides

tensor_stride_l :: Tensor -> Int -> IO Int
tensor_stride_l x dim = do
  _ <- Tensor.size x dim -- It refuses a dimension that is not there.
  strides <- Tensor.strides x
  pure (strides !! (dim `mod` length strides))

tensor_storage_offset :: Tensor -> IO Int
tensor_storage_offset = Tensor.storageOffset

tensor_scalar_type :: Tensor -> IO DType
tensor_scalar_type = Tensor.dtype

tensor_is_contiguous :: Tensor -> IO Bool
tensor_is_contiguous = Tensor.isContiguous

tensor_is_floating_point :: Tensor -> IO Bool
tensor_is_floating_point = fmap (`elem` [F16, BF16, F32, F64]) . Tensor.dtype

tensor_is_complex :: Tensor -> IO Bool
tensor_is_complex = fmap (`elem` [C64, C128]) . Tensor.dtype

tensor_is_cuda :: Tensor -> IO Bool
tensor_is_cuda = fmap (/= cpu) . Tensor.device

tensor_is_same_t :: Tensor -> Tensor -> IO Bool
tensor_is_same_t = Tensor.isSame

tensor_options :: Tensor -> IO Options
tensor_options x = (\dtype device -> Options (Just dtype) device False) <$> Tensor.dtype x <*> Tensor.device x

tensor_item :: Tensor -> IO Scalar
tensor_item = Tensor.item

tensor_item_float :: Tensor -> IO Float
tensor_item_float = itemNow

tensor_item_double :: Tensor -> IO Double
tensor_item_double = itemNow

tensor_item_int64_t :: Tensor -> IO Int64
tensor_item_int64_t = itemNow

tensor_requires_grad :: Tensor -> IO Bool
tensor_requires_grad = Tensor.requiresGrad

tensor_set_requires_grad_b :: Tensor -> Bool -> IO Tensor
tensor_set_requires_grad_b x required = x <$ Tensor.setRequiresGrad x required

tensor_requires_grad__b :: Tensor -> Bool -> IO Tensor
tensor_requires_grad__b = tensor_set_requires_grad_b

tensor_retain_grad :: Tensor -> IO ()
tensor_retain_grad = Tensor.retainGrad

tensor_is_leaf :: Tensor -> IO Bool
tensor_is_leaf = Tensor.isLeaf

tensor_grad :: Tensor -> IO (Maybe Tensor)
tensor_grad = Tensor.grad

tensor_backward :: Tensor -> IO ()
tensor_backward = Tensor.backward

tensor_data :: Tensor -> IO Tensor
tensor_data = detach_t

tensor_contiguous :: Tensor -> IO Tensor
tensor_contiguous = contiguous_t

tensor_resize__l :: Tensor -> [Int] -> IO Tensor
tensor_resize__l = resize__tl

tensor_to_sbb :: Tensor -> DType -> Bool -> Bool -> IO Tensor
tensor_to_sbb = to_tsbb

tensor_toType_s :: Tensor -> DType -> IO Tensor
tensor_toType_s = to_ts

tensor_cpu :: Tensor -> IO Tensor
tensor_cpu = (`Tensor.toDevice` cpu)

tensor_cuda :: Tensor -> IO Tensor
tensor_cuda = (`Tensor.toDevice` cuda 0)

tensor_where_tt :: Tensor -> Tensor -> Tensor -> IO Tensor
tensor_where_tt x condition = where_ttt condition x
