module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (foldM_)
import System.Environment (getArgs)
import qualified Tenon as T

main :: IO ()
main = do
  [count, size] <- map read <$> getArgs
  let one = T.ones [size]
  foldM_ (\total _ -> evaluate (total + one)) one [1 .. count]
