-- | Collects garbage by the size of tensors, which GHC's own collector cannot see.
module Tenon.Internal.Collect (collectIfDue, collect) where

import Control.Monad (when)
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC, performMinorGC)

foreign import ccall unsafe "tn_live_bytes" liveBytes :: IO Int

-- | The live bytes at which a minor collection is due, and those above which a major one follows.
data Marks = Marks !Int !Int

marks :: IORef Marks
marks = unsafePerformIO (newIORef (Marks nursery (2 * nursery)))
{-# NOINLINE marks #-}

nursery :: Int
nursery = 32 * 1024 * 1024

-- | Also tells how many bytes were live.
collectIfDue :: IO Int
collectIfDue = do
  Marks minor major <- readIORef marks
  live <- liveBytes
  when (live + 2 * nursery < minor) (settle live)
  when (live > minor) $ do
    performMinorGC
    left <- liveBytes
    if left > major then collect >> liveBytes >>= settle else writeIORef marks (Marks (left + nursery) major)
  pure live
  where
    settle live = writeIORef marks (Marks (live + nursery) (live + max (2 * nursery) (live `div` 2)))

-- | Releases every handle that is out of reach, now.
collect :: IO ()
-- A collection only schedules finalizers. The next one runs them first.
collect = performMajorGC >> performMinorGC
