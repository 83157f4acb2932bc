{-# LANGUAGE DefaultSignatures, FlexibleContexts, FlexibleInstances, ScopedTypeVariables, TypeFamilies #-}

-- | Tensors as numbers, and as lists in any depth.
module Tenon.Nested (TensorLike, asTensor, asValue) where

import Control.Exception (throw)
import Data.Complex (Complex)
import Data.Int (Int16, Int32, Int64, Int8)
import Data.Proxy (Proxy (..))
import Data.Word (Word16, Word32, Word64, Word8)
import Tenon.Data
import Tenon.Internal.Types

-- | An t'Element', or a list of such things that all have one shape.
class Element (Leaf a) => TensorLike a where
  type Leaf a
  type Leaf a = a

  rankOf :: Proxy a -> Int
  rankOf _ = 0

  -- | The shape, and the elements in row-major order.
  laidOut :: a -> ([Int], [Leaf a])
  default laidOut :: Leaf a ~ a => a -> ([Int], [Leaf a])
  laidOut value = ([], [value])

  -- | Undoes 'laidOut'. It is given a shape of its own rank, and at least as many elements as that has.
  gathered :: [Int] -> [Leaf a] -> a
  default gathered :: Leaf a ~ a => [Int] -> [Leaf a] -> a
  gathered _ = head

instance TensorLike Word8
instance TensorLike Word16
instance TensorLike Word32
instance TensorLike Word64
instance TensorLike Int8
instance TensorLike Int16
instance TensorLike Int32
instance TensorLike Int64
instance TensorLike Int
instance TensorLike Float
instance TensorLike Double
instance TensorLike Bool
instance TensorLike (Complex Float)
instance TensorLike (Complex Double)

instance TensorLike a => TensorLike [a] where
  type Leaf [a] = Leaf a
  rankOf _ = 1 + rankOf (Proxy :: Proxy a)

  laidOut rows = case map fst parts of
    [] -> (replicate (rankOf (Proxy :: Proxy [a])) 0, [])
    sizes : others
      | all (== sizes) others -> (length rows : sizes, concatMap snd parts)
      | otherwise -> throw (TenonError ShapeError "asTensor: the rows differ in shape")
    where
      parts = map laidOut rows

  gathered sizes = map (gathered inner) . take (head sizes) . iterate (drop (product inner))
    where
      inner = drop 1 sizes

-- | @asTensor [[1, 2], [3, 4 :: Float]]@. The type of the elements gives the dtype.
asTensor :: TensorLike a => a -> Tensor
asTensor = uncurry fromList . laidOut

-- | The elements, converted. The type must have as many levels as the tensor has dimensions.
asValue :: forall a. TensorLike a => Tensor -> a
asValue tensor
  | length (shape tensor) == levels = gathered (shape tensor) (toList tensor)
  | otherwise = throw (TenonError ShapeError ("asValue: the shape " ++ show (shape tensor) ++ " is not of rank " ++ show levels))
  where
    levels = rankOf (Proxy :: Proxy a)
