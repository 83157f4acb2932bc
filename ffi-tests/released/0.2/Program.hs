module Main (main) where

import System.Environment (getArgs)
import qualified Tenon as T
import Tenon.Index ((!))
import Tenon.Parameterized (gradOf, jitOver)
import qualified Tenon.Tensor as Tensor
import qualified Tenon.TensorMap as Map

main :: IO ()
main = do
  [path] <- getArgs
  table <- T.load path >>= (`Map.get` "table")
  encoding <- Tensor.encoding table
  let slopes = jitOver (gradOf (\(x, shift) -> T.sum (T.linear x table + shift))) (T.ones [1, 32], T.zeros [2])
  putStrLn (encoding ++ " " ++ show (T.asValue (fst slopes ! (0, -1)) :: Int))
