{-# LANGUAGE DeriveAnyClass, DeriveGeneric #-}

-- | Trains a small transformer to continue sequences that repeat after three tokens, and then runs an exported model.
--
-- @transformer CHECKPOINT EPOCHS MODEL@ goes on from the checkpoint, if it is there, until that many epochs are done.
module Main (main) where

import Control.Monad (foldM_, replicateM)
import GHC.Generics (Generic)
import System.Directory (doesFileExist)
import System.Environment (getArgs)
import Tenon (Tensor)
import qualified Tenon as T
import Tenon.Index
import qualified Tenon.Loader as Loader
import qualified Tenon.Model as Model
import Tenon.Optim
import Tenon.Parameterized

data Block = Block {mixing :: Tensor, merging :: Tensor, widening :: Tensor, narrowing :: Tensor}
  deriving (Generic, Parameterized)

data Transformer = Transformer {tokens :: Tensor, positions :: Tensor, blocks :: [Block], readout :: Tensor}
  deriving (Generic, Parameterized)

data Checkpoint = Checkpoint {epochs :: Tensor, training :: (Transformer, Adam Transformer)}
  deriving (Generic, Parameterized)

width :: Int
width = 32

newTransformer :: IO Transformer
newTransformer = Transformer <$> T.randn [10, width] <*> T.randn [11, width] <*> replicateM 2 block <*> weight 10 width
  where
    block = Block <$> weight (3 * width) width <*> weight width width <*> weight (2 * width) width <*> weight width (2 * width)
    weight outputs inputs = (/ sqrt (fromIntegral inputs)) <$> T.randn [outputs, inputs]

through :: Tensor -> Block -> Tensor
through x block = mixed + T.linear (T.gelu (T.linear (normal mixed) (widening block))) (narrowing block)
  where
    normal = (`T.layerNorm` [width])
    heads = T.permute (T.unflatten (T.linear (normal x) (mixing block)) (-1) [3, 4, -1]) [2, 0, 3, 1, 4]
    attended = T.causalAttention (heads ! 0) (heads ! 1) (heads ! 2)
    mixed = x + T.linear (T.reshape (T.transpose attended 1 2) (T.shape x)) (merging block)

-- | The first three tokens cannot be foreseen.
lossOn :: Tensor -> Transformer -> Tensor
lossOn batch model = T.crossEntropyLoss (T.transpose (scores ! ((), Slice 2)) 1 2) (batch ! ((), Slice 3))
  where
    embedded = T.embedding (tokens model) (batch ! ((), Slice (None, -1))) + positions model
    scores = T.linear (foldl through embedded (blocks model)) (readout model)

main :: IO ()
main = do
  [path, wanted, exported] <- getArgs
  T.manualSeed 0
  sequences <- (`T.tile` [1, 4]) <$> T.randint 10 [256, 3]
  loader <- Loader.ofTensors [sequences] 32
  fresh <- (\model -> Checkpoint (T.asTensor (0 :: Int)) (model, adam 0.003 model)) <$> newTransformer
  isSaved <- doesFileExist path
  start <- if isSaved then loadParameters path fresh else pure fresh

  let step = jitOver (\(state, batch) -> runStep (lossOn batch) state)
      train state epoch = do
        (after, loss) <- T.foldBatches loader epoch (state, 0) (\(now, _) batch -> pure (step (now, head batch)))
        saveParameters path (Checkpoint (T.asTensor (epoch + 1)) after)
        after <$ putStrLn ("epoch " ++ show epoch ++ " loss " ++ show (T.item loss :: Float))
  foldM_ train (training start) [T.item (epochs start) .. read wanted - 1]

  model <- Model.load exported
  Model.run model [T.ones [1, 3]] >>= mapM_ print
