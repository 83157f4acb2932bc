-- | Trains a small network to tell the points inside a circle from those outside.
module Main (main) where

import Control.Monad (replicateM_)
import qualified Tenon as T
import qualified Tenon.Layer as Layer
import qualified Tenon.Optimizer as Optimizer

main :: IO ()
main = do
  points <- (\unit -> unit * 2 - 1) <$> T.rand [512, 2]
  let labels = T.toDtype (T.lt (T.sumDims (points * points) (Just [1])) 0.6) T.I64

  model <- Layer.sequential =<< sequence [Layer.linear 2 32, Layer.activation "tanh", Layer.linear 32 2]
  optimizer <- Optimizer.adam =<< Layer.parameters model
  Optimizer.setLearningRate optimizer 0.03
  replicateM_ 300 $ do
    Optimizer.zeroGrad optimizer
    scores <- Layer.forward model points
    T.backward [T.crossEntropyLoss scores labels]
    Optimizer.step optimizer

  scores <- T.noGrad (Layer.forward model points)
  let isRight = T.eq (T.argmaxWith scores (Just 1) False) labels
  putStrLn ("accuracy " ++ show (T.item (T.meanWith isRight (Just T.F32)) :: Float))
