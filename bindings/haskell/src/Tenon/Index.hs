{-# LANGUAGE FlexibleInstances, TypeFamilies, UndecidableInstances #-}

-- | Python's indexing, in hasktorch's spelling: @x ! (0, Slice (1, None), Ellipsis)@ is @x[0, 1:, ...]@.
--
-- An index whose type is not known where it is used counts as an 'Int', so literals need no annotation.
module Tenon.Index ((!), setAt, Index, Slice (..), Range, Bound, None (..), Ellipsis (..)) where

import Control.Exception (throw)
import Data.List (foldl')
import Tenon.Data
import Tenon.Instances ()
import Tenon.Internal.Types
import qualified Tenon.Operators as Op

-- | A new dimension of size 1, or in a t'Slice' an absent bound.
data None = None

-- | As many whole dimensions as the other indices leave.
data Ellipsis = Ellipsis

-- | @Slice ()@ is everything. Otherwise it has a start, @(start, end)@ or @(start, end, step)@.
newtype Slice range = Slice range

data Step = At Int | Over (Maybe Int) (Maybe Int) Int | Picks Tensor | NewDimension | Rest

-- | An 'Int' or t'None'.
class Bound a where bound :: a -> Maybe Int

instance {-# INCOHERENT #-} a ~ Int => Bound a where bound = Just
instance Bound None where bound _ = Nothing

-- | What a t'Slice' holds.
class Range a where over :: a -> Step

instance {-# INCOHERENT #-} a ~ Int => Range a where over start = Over (Just start) Nothing 1
instance Range () where over _ = Over Nothing Nothing 1
instance Range None where over _ = over ()
instance (Bound a, Bound b) => Range (a, b) where over (start, end) = Over (bound start) (bound end) 1
instance (Bound a, Bound b, c ~ Int) => Range (a, b, c) where over (start, end, step) = Over (bound start) (bound end) step

-- | An 'Int', a list of them, a t'Slice', a tensor of integers, a mask, a 'Bool', t'None', t'Ellipsis', or a tuple of these.
class Index a where steps :: a -> [Step]

instance {-# INCOHERENT #-} a ~ Int => Index a where steps position = [At position]
instance a ~ Int => Index [a] where steps positions = [Picks (fromList [length positions] positions)]
instance Range range => Index (Slice range) where steps (Slice range) = [over range]
instance Index Tensor where steps picks = [Picks picks]
instance Index Bool where steps truth = [Picks (fromList [] [truth])]
instance Index None where steps _ = [NewDimension]
instance Index Ellipsis where steps _ = [Rest]
instance Index () where steps _ = [over ()]
instance (Index a, Index b) => Index (a, b) where steps (a, b) = steps a ++ steps b
instance (Index a, Index b, Index c) => Index (a, b, c) where steps (a, b, c) = steps (a, (b, c))
instance (Index a, Index b, Index c, Index d) => Index (a, b, c, d) where steps (a, b, c, d) = steps (a, (b, c, d))
instance (Index a, Index b, Index c, Index d, Index e) => Index (a, b, c, d, e) where steps (a, b, c, d, e) = steps (a, (b, c, d, e))

-- | How many of a tensor's dimensions a step stands for.
width :: Step -> Int
width (Picks mask) | dtype mask `elem` [Boolean, U8] = length (shape mask)
width NewDimension = 0
width Rest = 0
width _ = 1

-- | The view that the plain steps give, and the tensors that will index it.
data Selection = Selection
  { view :: Tensor
  , pickers :: [Maybe Tensor]
  , next :: Int -- ^ The dimension of the view that the next step applies to.
  , covered :: Int -- ^ How many dimensions the pickers stand for.
  , spare :: Int -- ^ How many an ellipsis would.
  }

advance :: Selection -> Step -> Selection
advance now@Selection {view = x, next = dim} step = case step of
  At position -> now {view = Op.select x dim position}
  Over start end by -> now {view = Op.sliceWith x dim start end by, next = dim + 1}
  NewDimension -> now {view = Op.unsqueeze x dim, next = dim + 1}
  Rest -> now {next = dim + spare now, spare = 0}
  Picks truth | width step == 0 -> advance now {view = Op.unsqueeze x dim} (Picks (Op.unsqueeze truth 0))
  Picks picks ->
    let passed = replicate (dim - covered now) Nothing
     in now {pickers = pickers now ++ passed ++ [Just picks], next = dim + width step, covered = dim + width step}

infixl 9 !

-- | It is a view, unless an index is a list, a tensor or a 'Bool'.
(!) :: Index index => Tensor -> index -> Tensor
x ! index
  | left < 0 = throw (TenonError IndexError ("there are too many indices for the shape " ++ show (shape x)))
  | null (pickers found) = view found
  | otherwise = Op.index (view found) (pickers found)
  where
    left = length (shape x) - sum (map width (steps index))
    found = foldl' advance (Selection x [] 0 0 left) (steps index)

-- | A copy that has a value, which broadcasts, where the index points.
setAt :: Index index => Tensor -> index -> Tensor -> Tensor
setAt x index value = Op.put x places (Op.expand (Op.typeAs value x) (shape places))
  where
    places = Op.reshape (Op.arange (fromIntegral (numel x))) (shape x) ! index
