module Main (main) where

import System.Environment (getArgs)
import qualified Tenon as T
import Tenon.Raw (select_tll)
import qualified Tenon.TensorMap as Map

main :: IO ()
main = do
  [path] <- getArgs
  table <- T.load path >>= (`Map.get` "")
  column <- select_tll table 1 1
  print (T.item (T.sum (T.grad (\x -> T.sum (x * x)) (T.toDtype column T.F64))) :: Int)
