{-# OPTIONS_GHC -Wno-orphans #-}

-- | Tensors as numbers. A literal has no more say in type promotion than a Python number has, and neither has
-- arithmetic on literals, which is exact for integers and otherwise in double precision.
module Tenon.Instances (scalar) where

import Control.DeepSeq (NFData (..), rwhnf)
import Control.Exception (evaluate)
import Numeric (expm1, log1p)
import System.IO.Unsafe (unsafePerformIO)
import Tenon.Internal.Lineage (demand)
import Tenon.Internal.Types
import qualified Tenon.Operators as Op
import qualified Tenon.Tensor as Tensor

-- | A tensor of rank 0 that stands for a plain number.
scalar :: Scalar -> Tensor
scalar number = Tensor (unwrap (unsafePerformIO (Tensor.fromScalar number))) (Literal number)

-- These must look lazy to GHC, which would otherwise force the operands early, as a program does that wants to keep them.

unary :: (Scalar -> Scalar) -> (Tensor -> Tensor) -> Tensor -> Tensor
unary onNumber onTensor x = unsafePerformIO $ do
  origin <- tensorOrigin <$> demand x
  evaluate $ case origin of
    Literal number -> scalar (onNumber number)
    _ -> onTensor x
{-# NOINLINE unary #-}

binary :: (Scalar -> Scalar -> Scalar) -> (Tensor -> Tensor -> Tensor) -> Tensor -> Tensor -> Tensor
binary onNumbers onTensors x y = unsafePerformIO $ do
  origins <- mapM (fmap tensorOrigin . demand) [x, y]
  evaluate $ case origins of
    [Literal a, Literal b] -> scalar (onNumbers a b)
    _ -> onTensors x y
{-# NOINLINE binary #-}

-- | Forcing a tensor runs its operator.
instance NFData Tensor where rnf = rwhnf

instance NFData DType where rnf = rwhnf
instance NFData Device where rnf = rwhnf

instance Show Tensor where
  show = unsafePerformIO . Tensor.toString

instance Num Tensor where
  (+) = binary (+) Op.add
  (-) = binary (-) Op.sub
  (*) = binary (*) Op.mul
  negate = unary negate Op.neg
  abs = unary abs Op.abs
  signum = unary signum Op.sgn
  fromInteger = scalar . fromInteger

instance Fractional Tensor where
  (/) = binary (/) Op.div
  recip = unary recip Op.reciprocal
  fromRational = scalar . fromRational

instance Floating Tensor where
  pi = scalar pi
  (**) = binary (**) Op.pow
  exp = unary exp Op.exp
  expm1 = unary expm1 Op.expm1
  log = unary log Op.log
  log1p = unary log1p Op.log1p
  sqrt = unary sqrt Op.sqrt
  sin = unary sin Op.sin
  cos = unary cos Op.cos
  tan = unary tan Op.tan
  asin = unary asin Op.asin
  acos = unary acos Op.acos
  atan = unary atan Op.atan
  sinh = unary sinh Op.sinh
  cosh = unary cosh Op.cosh
  tanh = unary tanh Op.tanh
  asinh = unary asinh Op.asinh
  acosh = unary acosh Op.acosh
  atanh = unary atanh Op.atanh
