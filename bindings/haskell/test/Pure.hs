{-# LANGUAGE DeriveAnyClass, DeriveGeneric #-}

module Pure (spec) where

import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Control.Monad (forM_, replicateM_)
import Data.IORef (modifyIORef, newIORef, readIORef)
import Data.List (isInfixOf, sort)
import GHC.Generics (Generic)
import Support
import System.IO.Unsafe (unsafePerformIO)
import Tenon (DType (..), ErrorKind (..), Tensor, asTensor, asValue)
import qualified Tenon as T
import Tenon.Index
import qualified Tenon.Layer as Layer
import qualified Tenon.Loader as Loader
import Tenon.Optim
import qualified Tenon.Optimizer as Optimizer
import Tenon.Options
import Tenon.Parameterized
import Tenon.Raw
import qualified Tenon.TensorMap as Map
import Test.Hspec

data Net = Net {layers :: [(Tensor, Maybe Tensor)], power :: Int, gain :: Tensor}
  deriving (Generic, Parameterized)

newtype Scale = Scale {factor :: Tensor}
  deriving (Generic)

instance Parameterized Scale

net :: Net
net = Net [(vector [1, 2], Just (vector [3])), (vector [4], Nothing)] 2 (asTensor (0.5 :: Double))

cost :: Net -> Tensor
cost model = sum [T.sum (tensor ^ power model) | tensor <- flattenParameters model]

elements :: Parameterized a => a -> [Double]
elements = concatMap T.toList . flattenParameters

-- | What an optimizer that mutates makes of the net in five steps.
mutated :: (T.TensorMap -> IO T.Optimizer) -> IO [Double]
mutated new = do
  leaves <- mapM T.newLeaf (flattenParameters net)
  optimizer <- toTensorMap (replaceParameters net leaves) >>= new
  replicateM_ 5 $ do
    Optimizer.zeroGrad optimizer
    forM_ leaves $ \leaf -> square_t leaf >>= sum_t >>= T.backward . pure
    Optimizer.step optimizer
  elements <$> mapM T.newTensor leaves

spec :: Spec
spec = do
  describe "records" $ do
    it "names their tensors" $
      map fst (namedParameters net) `shouldBe` ["layers.0.0", "layers.0.1", "layers.1.0", "gain"]
    it "has gradients of the same record" $ do
      elements (gradOf cost net) `shouldBe` [2, 4, 6, 8, 1]
      elements (gradOf (cost . gradOf cost) net) `shouldBe` [8, 16, 24, 32, 4]
    it "refuses the wrong number of tensors" $
      forM_ [3, 5] $ \count -> evaluate (replaceParameters net (replicate count 1)) `shouldThrow` failure ArgumentError "with 4"
    it "loads what fits, in its own dtypes" $ do
      saved <- toTensorMap (mapParameters (\x -> T.toDtype (x * 2) F32) net)
      loaded <- fromTensorMap saved net
      (elements loaded, T.dtype (gain loaded)) `shouldBe` ([2, 4, 6, 8, 1], F64)
      fromTensorMap saved net {gain = vector [1]} `shouldThrow` failure ShapeError "gain"
    it "compiles once for each setting" $ do
      runs <- newIORef (0 :: Int)
      let compiled = jitOver (\model -> unsafePerformIO (cost model <$ modifyIORef runs (+ 1)))
          nets = [net, mapParameters negate net, net {power = 1}, mapParameters (* 2) net]
      concatMap (T.toList . compiled) nets `shouldBe` [30.25, 30.25, 10.5, 121 :: Double]
      readIORef runs `shouldReturn` 2
    it "replays a result whose structure follows the shapes" $ do
      let rows = jitOver T.unbind
      map (length . rows . vector) [[1, 2], [3], [4, 5], [6]] `shouldBe` [2, 1, 2, 1]

  describe "pure optimizers" $ do
    let trained state = elements (fst (iterate (jitOver (fst . runStep cost)) (net, state) !! 5))
        alike found expected = expected >>= (`shouldSatisfy` (all ((< 1e-12) . abs) . zipWith (-) found))
    it "descend as SGD does" $ do
      trained (sgd 0.1 net) `alike` mutated (`Optimizer.sgd` 0.1)
      trained (sgd 0.1 net) {sgdMomentum = 0.9} `alike` mutated (\weights -> Optimizer.sgdWith weights 0.1 0.9 0 False)
    it "descend as AdamW does" $
      trained (adam 0.1 net) {adamWeightDecay = 0.01} `alike` mutated (adamwOptimizerBy defaultAdamwOptimizerOptions {adamwOptimizerRate = 0.1})
    it "keep the dtype of a parameter of rank 0" $ do
      let one = asTensor (1 :: Float)
      T.dtype (fst (fst (runStep T.square (one, adam 0.1 one)))) `shouldBe` F32

  describe "nested lists" $ do
    it "go in and out" $ do
      asValue (T.t (asTensor [[1, 2, 3], [4, 5, 6 :: Int]])) `shouldBe` [[1, 4], [2, 5], [3, 6 :: Float]]
      (asValue (asTensor True), T.shape (asTensor ([] :: [[Float]]))) `shouldBe` (True, [0, 0])
      asValue (T.zeros [2, 0]) `shouldBe` [[], [] :: [Int]]
    it "must be regular" $ do
      evaluate (asTensor [[1], [2, 3 :: Int]]) `shouldThrow` failure ShapeError "differ"
      evaluate (asValue (vector [1]) :: Double) `shouldThrow` failure ShapeError "rank 0"
    it "are forced deeply" $
      evaluate (force [T.matmul (vector [1]) (vector [1, 2])]) `shouldThrow` failure ShapeError "matmul"

  describe "indexing" $ do
    let x = T.reshape (T.arange 24) [2, 3, 4]
    it "takes views" $ do
      asValue (x ! (1, Slice (1, None), -1)) `shouldBe` [19, 23 :: Int]
      asValue (x ! (Ellipsis, Slice (None, None, -2)) ! 0 ! 0) `shouldBe` [3, 1 :: Int]
      map T.shape [x ! None, x ! ((), None, Slice 1), x ! True, x ! False] `shouldBe` [[1, 2, 3, 4], [2, 1, 2, 4], [1, 2, 3, 4], [0, 2, 3, 4]]
    it "picks" $ do
      asValue (x ! ([1, 0], (), [0, 3])) `shouldBe` [[12, 16, 20], [3, 7, 11 :: Int]]
      asValue (x ! T.gt x 21) `shouldBe` [22, 23 :: Int]
      asValue (x ! (0, asTensor [True, False, True], 0)) `shouldBe` [0, 8 :: Int]
      evaluate (x ! (0, 0, 0, 0)) `shouldThrow` failure IndexError "too many"
    it "sets in a copy" $ setAt (vector [1, 2, 3]) (Slice (None, None, 2)) 0 `holds` [0, 2, 0]

  describe "settings by name" $
    it "reach the operator" $ do
      mseLossBy defaultMseLossOptions {mseLossReduction = LossReductionSum} (vector [1, 2]) (vector [0, 0]) `holds` [5]
      T.shape (conv1dBy defaultConv1dOptions {conv1dStride = [2], conv1dPadding = [1]} (T.ones [1, 1, 5]) (T.ones [1, 1, 3])) `shouldBe` [1, 1, 3]
      divRoundedBy (vector [-7]) 2 (Just RoundingModeFloor) `holds` [-4]

  describe "attention" $
    it "averages the values that it sees" $ do
      let values = asTensor [[[1], [3 :: Double]]]
          blank = T.zerosLike values
      T.causalAttention blank blank values `holds` [1, 2]
      T.attention (Just (asTensor [[False, True], [True, True]])) blank blank values `holds` [3, 2]

  describe "libtorch-ffi's methods" $
    it "take the tensor first" $ do
      x <- T.newTensor (vector [1, -2])
      _ <- tensor_abs_ x >>= \same -> tensor_add__ts same (vector [1, 1]) 2
      (tensor_sum_s x F64 >>= tensor_item_double) `shouldReturn` 7
      tensor_where_tt x (asTensor [False, True]) 0 >>= (`holds` [0, 4])
      ((,) <$> tensor_dim x <*> tensor_stride_l x (-1)) `shouldReturn` (1, 1)

  describe "layers and loaders" $ do
    it "has a layer of one's own" $ do
      weights <- toTensorMap (Scale (vector [2]))
      forward <- T.newFunction (\tensors -> pure <$> mul_tt (head tensors) (last tensors))
      layer <- Layer.customWith "Scale" forward (Just weights) [] [] Nothing Nothing
      Layer.cast layer F32
      Layer.forward layer (T.ones [1]) >>= \y -> (T.toList y, T.dtype y) `shouldBe` ([2 :: Float], F32)
      Layer.toString layer >>= (`shouldSatisfy` isInfixOf "Scale")
      (missing, _) <- Map.new >>= Layer.loadPartly layer
      Map.name missing 0 `shouldReturn` "factor"
    it "folds over an epoch that Haskell fetches" $ do
      loader <- T.newFunction pure >>= \fetch -> Loader.new fetch 10 3
      seen <- T.foldBatches loader 1 [] (\before batch -> pure (before ++ concatMap T.toList batch))
      (sort seen, seen == [0 .. 9]) `shouldBe` ([0 .. 9 :: Int], False)
      Loader.prefetch loader
      Loader.start loader 0
      Loader.next loader `shouldThrow` failure CallbackError "own thread"
