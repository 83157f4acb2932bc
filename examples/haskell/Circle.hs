{-# LANGUAGE DeriveAnyClass, DeriveGeneric #-}

-- | Trains a small network to tell the points inside a circle from those outside. Nothing is mutated.
module Main (main) where

import GHC.Generics (Generic)
import Tenon (Tensor)
import qualified Tenon as T
import Tenon.Optim (adam, runStep)
import Tenon.Parameterized (Parameterized, jitOver)

data Network = Network {inner :: Tensor, shift :: Tensor, outer :: Tensor}
  deriving (Generic, Parameterized)

scores :: Network -> Tensor -> Tensor
scores network points = T.matmul (tanh (T.matmul points (inner network) + shift network)) (outer network)

main :: IO ()
main = do
  points <- (\unit -> unit * 2 - 1) <$> T.rand [512, 2]
  start <- Network <$> T.randn [2, 32] <*> T.randn [32] <*> pure (T.zeros [32, 2])
  let labels = T.toDtype (T.lt (T.sumDims (points * points) (Just [1])) 0.6) T.I64
      loss network = T.crossEntropyLoss (scores network points) labels
      step = jitOver (fst . runStep loss)
      (trained, _) = iterate step (start, adam 0.03 start) !! 300
      isRight = T.eq (T.argmaxWith (scores trained points) (Just 1) False) labels
  putStrLn ("accuracy " ++ show (T.item (T.meanWith isRight (Just T.F32)) :: Float))
