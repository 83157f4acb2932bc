{-# LANGUAGE DefaultSignatures, FlexibleContexts, FlexibleInstances, TupleSections, TypeOperators #-}

-- | Models as plain records of tensors, whose gradients are records too. With "Tenon.Optim", training needs no mutation.
--
-- > data Linear = Linear {weight :: Tensor, bias :: Tensor} deriving (Generic, Parameterized)
module Tenon.Parameterized
  ( Parameterized (..), Visitor (..)
    -- * The tensors
  , flattenParameters, namedParameters, replaceParameters, mapParameters, zipParameters, forceParameters
    -- * Functions of records
  , gradOf, valueAndGradOf, jitOver
    -- * Files
  , saveParameters, loadParameters, toTensorMap, fromTensorMap
  ) where

import Control.Applicative (liftA)
import Control.Exception (evaluate, throw, throwIO)
import Control.Monad (unless, when)
import Data.Functor.Const (Const (..))
import Data.Functor.Identity (Identity (..))
import Data.IORef (atomicModifyIORef', newIORef, readIORef)
import Data.List (elemIndex)
import qualified Data.Map.Strict as Map
import Data.Maybe (isNothing)
import GHC.Generics
import System.IO.Unsafe (unsafePerformIO)
import Tenon.Autograd (valueAndGrads)
import Tenon.Data (dtype, shape)
import Tenon.Instances ()
import Tenon.Internal.Types
import qualified Tenon.Library as Library
import qualified Tenon.Operators as Op
import Tenon.Plan (applyCompiled, compile)
import qualified Tenon.Tensor as Tensor
import qualified Tenon.TensorMap as TensorMap

-- | What is done with the parts of a value.
data Visitor f = Visitor
  { atTensor :: String -> Tensor -> f Tensor -- ^ It is told the path of fields and positions, such as @blocks.0.weight@.
  , atSetting :: String -> f () -- ^ It is told all else that a function could depend on, as text.
  }

-- | A value that holds tensors. Its numbers, flags and text are settings, which stay as they are.
class Parameterized a where
  -- | Goes through the parts of a value that lies at a path.
  visit :: Applicative f => Visitor f -> String -> a -> f a
  default visit :: (Generic a, Fields (Rep a), Applicative f) => Visitor f -> String -> a -> f a
  visit visitor path = fmap to . visitFields visitor path 0 . from

instance Parameterized Tensor where visit = atTensor

setting :: (Applicative f, Show a) => Visitor f -> String -> a -> f a
setting visitor _ value = value <$ atSetting visitor (show value)

instance Parameterized Bool where visit = setting
instance Parameterized Char where visit = setting
instance Parameterized Int where visit = setting
instance Parameterized Float where visit = setting
instance Parameterized Double where visit = setting
instance Parameterized DType where visit = setting
instance Parameterized Device where visit = setting
instance Parameterized ()
instance (Parameterized a, Parameterized b) => Parameterized (a, b)
instance (Parameterized a, Parameterized b, Parameterized c) => Parameterized (a, b, c)
instance (Parameterized a, Parameterized b, Parameterized c, Parameterized d) => Parameterized (a, b, c, d)

instance Parameterized a => Parameterized (Maybe a) where
  visit visitor path value = atSetting visitor (show (length value)) *> traverse (visit visitor path) value

instance Parameterized a => Parameterized [a] where
  visit visitor path items = atSetting visitor (show (length items)) *> traverse item (zip [0 :: Int ..] items)
    where
      item (position, value) = visit visitor (path `dot` show position) value

dot :: String -> String -> String
dot path name = if null path then name else path ++ "." ++ name

-- | The generic form of a type. A field without a name goes by its position.
class Fields rep where
  visitFields :: Applicative f => Visitor f -> String -> Int -> rep x -> f (rep x)

  fieldCount :: rep x -> Int
  fieldCount _ = 1

instance Fields U1 where visitFields _ _ _ = pure

instance Parameterized a => Fields (K1 i a) where
  visitFields visitor path _ (K1 value) = K1 <$> visit visitor path value

instance (Selector meta, Fields rep) => Fields (S1 meta rep) where
  visitFields visitor path position field = M1 <$> visitFields visitor (path `dot` name) 0 (unM1 field)
    where
      name = if null (selName field) then show position else selName field

instance (Constructor meta, Fields rep) => Fields (C1 meta rep) where
  visitFields visitor path _ value = atSetting visitor (conName value) *> (M1 <$> visitFields visitor path 0 (unM1 value))

instance Fields rep => Fields (D1 meta rep) where
  visitFields visitor path _ = fmap M1 . visitFields visitor path 0 . unM1

instance (Fields a, Fields b) => Fields (a :*: b) where
  visitFields visitor path position (a :*: b) =
    (:*:) <$> visitFields visitor path position a <*> visitFields visitor path (position + fieldCount a) b
  fieldCount (a :*: b) = fieldCount a + fieldCount b

instance (Fields a, Fields b) => Fields (a :+: b) where
  visitFields visitor path _ (L1 a) = L1 <$> visitFields visitor path 0 a
  visitFields visitor path _ (R1 b) = R1 <$> visitFields visitor path 0 b

eachTensor :: (Parameterized a, Applicative f) => (String -> Tensor -> f Tensor) -> a -> f a
eachTensor f = visit (Visitor f (const (pure ()))) ""

-- | Each tensor with its path.
namedParameters :: Parameterized a => a -> [(String, Tensor)]
namedParameters = getConst . eachTensor (\name tensor -> Const [(name, tensor)])

flattenParameters :: Parameterized a => a -> [Tensor]
flattenParameters = map snd . namedParameters

mapParameters :: Parameterized a => (Tensor -> Tensor) -> a -> a
mapParameters f = runIdentity . eachTensor (const (Identity . f))

-- | What uses up some tensors of a list.
newtype Taking a = Taking ([Tensor] -> (a, [Tensor]))

instance Functor Taking where fmap = liftA

instance Applicative Taking where
  pure value = Taking (value,)
  Taking first <*> Taking second = Taking $ \tensors -> case first tensors of
    (f, rest) -> case second rest of (value, left) -> (f value, left)

-- | The value with other tensors, as many as 'flattenParameters' gives.
replaceParameters :: Parameterized a => a -> [Tensor] -> a
replaceParameters value tensors = case replaced tensors of
  (result, []) -> result
  _ -> misfit
  where
    Taking replaced = eachTensor (\_ _ -> Taking next) value
    next (tensor : rest) = (tensor, rest)
    next [] = misfit
    misfit :: b
    misfit = throw (TenonError ArgumentError (show (length tensors) ++ " tensors do not fit a value with " ++ show wanted))
    wanted = length (flattenParameters value)

-- | Combines the tensors of two values with the same structure. The settings are the first's.
zipParameters :: Parameterized a => (Tensor -> Tensor -> Tensor) -> a -> a -> a
zipParameters f a b
  | length these == length those = replaceParameters a (zipWith f these those)
  | otherwise = throw (TenonError ArgumentError "zipParameters: the values differ in structure")
  where
    these = flattenParameters a
    those = flattenParameters b

-- | The same value. Forcing it computes all its tensors, so that a loop builds no chain of thunks.
forceParameters :: Parameterized a => a -> a
forceParameters value = foldr seq value (flattenParameters value)

-- | The value of a function that gives one real number, and its gradient at each tensor. Calls nest.
valueAndGradOf :: Parameterized a => (a -> Tensor) -> a -> (Tensor, a)
valueAndGradOf f value = replaceParameters value <$> valueAndGrads (f . replaceParameters value) (flattenParameters value)

gradOf :: Parameterized a => (a -> Tensor) -> a -> a
gradOf f = snd . valueAndGradOf f

-- | A value that keeps no tensor alive.
hollow :: Parameterized a => a -> IO a
hollow = eachTensor (\_ _ -> pure 0)

settingsOf :: Parameterized a => a -> [String]
settingsOf = getConst . visit (Visitor (\_ _ -> Const []) (Const . pure)) ""

-- | A compiled pure function between records. @jitOver f@ holds the plans, so bind it once and call it often.
--
-- It is compiled again for each new combination of settings, so keep a number that changes in a tensor.
jitOver :: (Parameterized a, Parameterized b) => (a -> b) -> a -> b
jitOver f = unsafePerformIO $ do
  cache <- newIORef Map.empty
  pure $ \input -> unsafePerformIO $ do
    known <- Map.lookup (settingsOf input) <$> readIORef cache
    compiled <- maybe (compiledFor f input) pure known
    let with old = Map.insert (settingsOf input) compiled (if Map.size old < mostKept then old else Map.empty)
    when (isNothing known) (atomicModifyIORef' cache (\old -> (with old, ())))
    compiled (flattenParameters input)
  where
    mostKept = 16
{-# NOINLINE jitOver #-}

-- | The function for inputs with these settings. A replay does not run it, so the structure of each result is kept, and an
-- empty tensor tells by its shape which one it is.
compiledFor :: (Parameterized a, Parameterized b) => (a -> b) -> a -> IO ([Tensor] -> IO b)
compiledFor f example = do
  input <- hollow example
  outputs <- newIORef []
  compiled <- compile $ \tensors -> do
    let result = f (replaceParameters input tensors)
    output <- hollow result
    number <- atomicModifyIORef' outputs $ \known -> case elemIndex (settingsOf output) (map settingsOf known) of
      Just found -> (known, found)
      Nothing -> (known ++ [output], length known)
    pure (Op.zeros [number, 0] : flattenParameters result)
  pure $ \tensors -> do
    (marker, results) <- splitAt 1 <$> evaluate (applyCompiled compiled tensors)
    known <- readIORef outputs
    evaluate (replaceParameters (known !! head (concatMap shape marker)) results)

-- | The tensors under their paths.
toTensorMap :: Parameterized a => a -> IO TensorMap
toTensorMap value = do
  tensors <- TensorMap.new
  tensors <$ mapM_ (uncurry (TensorMap.set tensors)) (namedParameters value)

-- | A value like the given one, with the map's tensors. They must have its shapes, and get its dtypes and devices.
fromTensorMap :: Parameterized a => TensorMap -> a -> IO a
fromTensorMap tensors = eachTensor $ \name old -> do
  new <- TensorMap.get tensors name
  unless (shape new == shape old) $
    throwIO (TenonError ShapeError (show name ++ " has the shape " ++ show (shape new) ++ ", not " ++ show (shape old)))
  Tensor.device old >>= Tensor.toDevice (Op.toDtype new (dtype old))

-- | Saves the tensors, in the format that the path's extension names. Settings are not saved.
saveParameters :: Parameterized a => FilePath -> a -> IO ()
saveParameters path value = toTensorMap value >>= Library.save path

-- | 'fromTensorMap' of a file.
loadParameters :: Parameterized a => FilePath -> a -> IO a
loadParameters path value = Library.load path >>= (`fromTensorMap` value)
