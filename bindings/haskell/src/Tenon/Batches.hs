-- | Going through a data set.
module Tenon.Batches (foldBatches) where

import Control.Concurrent (forkFinally, newEmptyMVar, putMVar, readMVar)
import Control.Exception (bracket, evaluate, throwIO)
import Tenon.Internal.Types (Loader, Tensor)
import qualified Tenon.Loader as Loader

-- | Folds strictly over the batches of the epoch with this number. Another thread fetches each batch while the one before
-- is in use.
foldBatches :: Loader -> Int -> state -> (state -> [Tensor] -> IO state) -> IO state
foldBatches loader epoch start step = Loader.start loader epoch >> Loader.next loader >>= continue start
  where
    continue state [] = pure state
    continue state batch = do
      -- A step that fails waits for the fetch too, so that nothing uses the loader afterwards.
      (after, fetched) <- bracket fetch readMVar $ \next -> (,) <$> (step state batch >>= evaluate) <*> readMVar next
      either throwIO (continue after) fetched
    fetch = do
      next <- newEmptyMVar
      next <$ forkFinally (Loader.next loader) (putMVar next)
