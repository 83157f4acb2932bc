module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Complex (Complex (..))
import Data.Int (Int64)
import Data.List (isInfixOf)
import qualified Data.Vector.Storable as Vector
import Data.Word (Word64)
import GHC.IO.Encoding (setLocaleEncoding, utf8)
import qualified Models
import Numeric (log1p)
import qualified Plans
import qualified Pure
import qualified Sharing
import Support
import System.Directory (getTemporaryDirectory, removeFile)
import System.IO (hClose, openTempFile)
import System.Timeout (timeout)
import Tenon (DType (..), ErrorKind (..), Tensor)
import qualified Tenon as T
import qualified Tenon.Generator as Generator
import qualified Tenon.Layer as Layer
import Tenon.Raw
import qualified Tenon.Tensor as Tensor
import qualified Tenon.TensorMap as Map
import Test.Hspec

leaf :: [Double] -> IO Tensor
leaf = T.newLeaf . vector

inParallel :: [IO a] -> IO [a]
inParallel actions = do
  boxes <- forM actions $ \action -> newEmptyMVar >>= \box -> box <$ forkFinally action (putMVar box)
  mapM (takeMVar >=> either throwIO pure) boxes

withTemporary :: String -> (FilePath -> IO a) -> IO a
withTemporary name = bracket (getTemporaryDirectory >>= (`openTempFile` name) >>= \(path, h) -> path <$ hClose h) removeFile

main :: IO ()
main = hspec . beforeAll_ (setLocaleEncoding utf8) $ do
  describe "pure operators" $ do
    it "are numbers, whose literals keep the dtype" $ do
      (8 / vector [1, 2, 4] - 1) `holds` [7, 3, 1]
      (sqrt (vector [9]) ** 2 + cos pi) `holds` [8]
      T.dtype (T.sum (T.ones [2]) * 0.5) `shouldBe` F32
      show (T.ones [2]) `shouldContain` "[1., 1.]"
    it "compute with literals as with plain numbers" $ do
      let one = vector [1]
      mapM_ (uncurry holds) [(one * (1 / 3), [1 / 3]), (one * sqrt 2, [sqrt 2]), (one * log 10, [log 10]), (one * recip 3, [1 / 3])]
      mapM_ (uncurry holds) [(one * 2 ** (-1), [0.5]), (one * (1 / 10 ^ (20 :: Int)), [1e-20]), (log1p (one * 1e-20), [1e-20])]
      map (T.dtype . (T.arange 3 *)) [0.5, -0.5, 1 / 3, 2 * pi, abs 0.5] `shouldBe` replicate 5 F32
      map (T.dtype . (T.onesWith [] (T.ofDType I8) *)) [-1, 1 + 1, 2 ** 3] `shouldBe` replicate 3 I8
      T.dtype (T.sum (T.ones [2]) * (-0.5)) `shouldBe` F32
      T.fullWith [] (sqrt 2) (T.ofDType F64) `holds` [sqrt 2]
      evaluate (T.arange 3 * 2 ^ (64 :: Int)) `shouldThrow` failure ArgumentError "64 bits"
    it "keep every element type whole" $ do
      T.toList (T.fromList [1] [maxBound :: Int64] - 1) `shouldBe` [maxBound - 1 :: Int64]
      T.item (T.fullWith [] 18446744073709551615 (T.ofDType U64)) `shouldBe` (maxBound :: Word64)
      T.toList (T.conj (T.fromList [1] [1 :+ 2 :: Complex Float])) `shouldBe` [1 :+ (-2) :: Complex Double]
      T.toList (T.logicalNot (T.fromList [2] [True, False])) `shouldBe` [False, True]
      T.toVector (T.t (T.fromVector [2, 2] (Vector.fromList [1, 2, 3, 4 :: Float]))) `shouldBe` Vector.fromList [1, 3, 2, 4 :: Int]
      evaluate (T.fromList [3] [True]) `shouldThrow` failure ShapeError "3"
    it "take optional arguments and give tuples and lists" $ do
      let x = T.reshape (T.arange 6) [2, 3]
      T.sumDims x (Just [0]) `holds` [3, 5, 7]
      T.sliceWith x 1 Nothing (Just (-3)) (-1) `holds` [2, 1, 5, 4]
      snd (T.maxDim x 1) `holds` [2, 2]
      map T.shape (T.chunkWith x 2 1) `shouldBe` [[2, 2], [2, 1]]
      T.index x [Nothing, Just (T.fromList [1] [2 :: Int])] `holds` [2, 5]

  describe "pure values beside writes" Sharing.spec

  describe "plans" Plans.spec
  Pure.spec

  describe "exported models" Models.spec

  describe "Tenon.Raw" $ do
    it "takes a value or a Maybe where one may be absent" $ do
      clamp_tss (vector [1, 5]) 2 3.5 >>= (`holds` [2, 3.5])
      clamp_tss (vector [1, 5]) Nothing (Just 3) >>= (`holds` [1, 3])
      div_tss (vector [7]) 2 "floor" >>= (`holds` [3])
    it "returns what it wrote" $ do
      [x, values, indices] <- sequence [clone_t (vector [1.5, 0.5]), empty_l [0] >>= (`to_ts` F64), zeros_lo [0] (T.ofDType I64)]
      ceil__t x >>= \same -> mul__ts same 2 >> x `holds` [4, 2]
      (values', indices') <- cummin_out_tttl values indices x 0
      values' `holds` [4, 2] >> indices' `holds` [0, 1]
    it "draws from a generator" $ do
      [a, b] <- replicateM 2 (Generator.new 7 >>= randn_lG [4])
      T.equal a b `shouldBe` True

  describe "narrow floats" $ do
    it "are multiplied by as they are encoded" $ do
      let x = T.ones [1, 32] * 127
      weight <- Tensor.encode x "q8_0"
      Tensor.encoding weight `shouldReturn` "q8_0"
      T.toList (T.linear x weight) `shouldBe` [127 * 127 * 32 :: Float]
    it "are what products give under autocast" $ do
      let product' = T.dtype <$> mm_tt (T.ones [2, 2]) (T.ones [2, 2])
      T.autocast BF16 product' `shouldReturn` BF16
      product' `shouldReturn` F32
  describe "gradients" $ do
    it "nest, also through a closure" $ do
      T.grad (T.grad (** 3)) (vector [2]) `holds` [12]
      T.grad (\x -> x * T.grad (x *) (vector [1])) (vector [5]) `holds` [10]
      Tensor.requiresGrad (T.grad (** 3) (vector [2])) `shouldReturn` False
    it "do not depend on where a thunk is forced" $ do
      x <- leaf [1]
      T.noGrad (evaluate (x * 2) >>= Tensor.requiresGrad) `shouldReturn` True
      T.noGrad (mul_ts x 2 >>= Tensor.requiresGrad) `shouldReturn` False
    it "keep each thread's mode to itself" $ do
      x <- leaf [1]
      let records = replicateM 300 (yield >> mul_ts x 2 >>= Tensor.requiresGrad)
      outcomes <- inParallel (concat (replicate 8 [not . or <$> T.noGrad records, and <$> records]))
      outcomes `shouldSatisfy` and
    it "keep it to itself during a callback, too" $ do
      x <- leaf [1]
      let records = mul_ts x 2 >>= Tensor.requiresGrad
      [entered, checked] <- replicateM 2 newEmptyMVar
      waiting <- T.newFunction $ \inputs -> do
        putMVar entered () >> takeMVar checked
        records `shouldReturn` False
        T.enableGrad records `shouldReturn` False
        pure inputs
      outcomes <- inParallel [True <$ T.inferenceMode (T.checkpoint waiting [x]), takeMVar entered *> records <* putMVar checked ()]
      outcomes `shouldBe` [True, True]
    it "keep another thread's operators out of a checkpoint" $ do
      [x, y] <- mapM leaf [[3], [5]]
      [entered, done] <- replicateM 2 newEmptyMVar
      square <- T.newFunction (\inputs -> tryPutMVar entered () >> readMVar done >> mapM square_t inputs)
      outputs <- inParallel [T.checkpoint square [x], readMVar entered *> mapM square_t [y] <* putMVar done ()]
      T.backward (concat outputs)
      mapM (fmap (fmap T.toList) . Tensor.grad) [x, y] `shouldReturn` [Just [6], Just [10 :: Double]]
    it "nest in inference mode" $ do
      x <- T.newTensor (vector [2])
      T.inferenceMode (evaluate (T.grad (T.grad (** 3)) x)) >>= (`holds` [12])
    it "keep few graphs in a descent whose loss has parameters" $ do
      w <- T.randn [64, 64] >>= T.newLeaf
      let descend x _ = evaluate (x - T.grad (\at -> T.mean (tanh (T.matmul at w) ** 2)) x)
          bytes = T.collect >> T.liveBytes
      early <- foldM descend (T.ones [64, 64]) [1 .. 20 :: Int]
      earlyBytes <- bytes
      late <- foldM descend early [1 .. 200 :: Int]
      bytes >>= (`shouldSatisfy` (<= earlyBytes))
      T.backward [T.sum late] `shouldThrow` failure LimitError "detach"
    it "go through a descent" $ do
      let descend rounds w = iterate (\x -> x - T.grad (\at -> w * at * at / 2) x) (vector [1]) !! rounds
      T.grad (descend 40) (vector [0.5]) `holds` [-40 * 0.5 ** 39]
      w <- leaf [0.5]
      T.backward [descend 16 w]
      Tensor.grad w >>= maybe (expectationFailure "no gradient") (`holds` [-16 * 0.5 ** 15])
    it "go through custom functions and hooks" $ do
      x <- leaf [3]
      [forward, backward, hook] <- mapM (T.newFunction . (pure .)) [map (** 2), \gx -> [product gx * 10], map (+ 1)]
      _ <- Tensor.addHook x hook
      T.custom forward backward True False [x] >>= T.backward
      Tensor.grad x >>= maybe (expectationFailure "no gradient") (`holds` [31])
      failing <- T.newFunction (\_ -> throwIO (userError "no way"))
      T.checkpoint failing [x] `shouldThrow` failure CallbackError "no way"

  describe "files and traces" $ do
    it "save and load a layer" $ withTemporary "state é.safetensors" $ \path -> do
      [layer, twin] <- replicateM 2 (Layer.linear 3 2)
      state <- Map.new
      Layer.save layer state >> T.save path state >> T.load path >>= Layer.load twin
      [a, b] <- mapM (`Layer.forward` T.ones [1, 3]) [layer, twin]
      T.equal a b `shouldBe` True
      (T.saveBuffer "npz" state >>= T.loadBytes . T.toVector >>= Map.size) `shouldReturn` 2
    it "name contexts" $ withTemporary "trace.txt" $ \path -> do
      _ <- T.withTrace "tree" False (Just path) (T.withTraceContext "block" (randn_l [2] >>= evaluate . tanh))
      readFile path >>= (`shouldSatisfy` \text -> "block" `isInfixOf` text && " tanh(f32[2])" `isInfixOf` text)

  describe "failures" $ do
    it "reach the thread that caused them" $
      void . inParallel . flip map [2 .. 40] $ \size -> replicateM_ 500 $
        mm_tt (T.ones [size, 1]) (T.ones [50, 50]) `shouldThrow` failure ShapeError ("f32[" ++ show size ++ ",1]")
    it "leave an interrupted thunk to be finished, and no handle behind" $ do
      start <- T.collect >> T.liveHandles
      x <- randn_l [64]
      let long = flipped (20000 :: Int) x
          flipped n y = if n == 0 then y else flipped (n - 1) $! negate y
      replicateM_ 50 (timeout 20 (evaluate long))
      T.equal long x `shouldBe` True
      T.collect >> (T.liveHandles >>= (`shouldSatisfy` (<= start)))
