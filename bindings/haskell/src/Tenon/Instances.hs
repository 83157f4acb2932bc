{-# OPTIONS_GHC -Wno-orphans #-}

-- | Tensors as numbers. A literal has no more say in type promotion than a Python number has.
module Tenon.Instances (scalar) where

import System.IO.Unsafe (unsafePerformIO)
import Tenon.Internal.Types
import qualified Tenon.Operators as Op
import qualified Tenon.Tensor as Tensor

-- | A tensor of rank 0 that stands for a plain number.
scalar :: Scalar -> Tensor
scalar = unsafePerformIO . Tensor.fromScalar

instance Show Tensor where
  show = unsafePerformIO . Tensor.toString

instance Num Tensor where
  (+) = Op.add
  (-) = Op.sub
  (*) = Op.mul
  negate = Op.neg
  abs = Op.abs
  signum = Op.sgn
  fromInteger = scalar . fromInteger

instance Fractional Tensor where
  (/) = Op.div
  recip = Op.reciprocal
  fromRational = scalar . fromRational

instance Floating Tensor where
  pi = scalar (RealScalar pi)
  (**) = Op.pow
  exp = Op.exp
  log = Op.log
  sqrt = Op.sqrt
  sin = Op.sin
  cos = Op.cos
  tan = Op.tan
  asin = Op.asin
  acos = Op.acos
  atan = Op.atan
  sinh = Op.sinh
  cosh = Op.cosh
  tanh = Op.tanh
  asinh = Op.asinh
  acosh = Op.acosh
  atanh = Op.atanh
