-- | Gradients, and functions that Tenon can call.
module Tenon.Autograd (grad, grads, valueAndGrads, gradients, newFunction) where

import Control.Exception (SomeException, displayException, evaluate, mask_, onException, try)
import Control.Monad ((>=>))
import Data.Maybe (fromMaybe)
import Foreign
import System.IO.Unsafe (unsafePerformIO)
import Tenon.Internal.Call
import Tenon.Internal.Marshal
import Tenon.Internal.Types
import qualified Tenon.Operators as Op
import qualified Tenon.Raw as Raw
import qualified Tenon.Tensor as Tensor

foreign import ccall "&hs_tn_grad" gradStub :: Stub

-- | The gradient of the outputs, each weighted by its seed, at each input; 'Nothing' where no output depends on it.
-- An output that is one real number needs no seed.
gradients :: Graph -> [(Tensor, Maybe Tensor)] -> [Tensor] -> IO [Maybe Tensor]
gradients graph outputs inputs = allocaArray (length inputs) $ \found ->
  let arguments = handlesIn (map fst outputs) <> maybeTensorsIn (map snd outputs) <> handlesIn inputs <> flagsIn graph
   in call gradStub (arguments <> wordIn found) (Results (\_ -> peekArray (length inputs) found >>= mapM (maybePeek adopt)))

-- | The value of a function that gives one real number, and its gradient at each argument. Calls nest, which gives
-- higher derivatives.
valueAndGrads :: ([Tensor] -> Tensor) -> [Tensor] -> (Tensor, [Tensor])
valueAndGrads f arguments = unsafePerformIO $ do
  variables <- mapM variable arguments
  let value = f variables
  isOutermost <- Tensor.dependsOnlyOn value variables
  found <- gradients (if isOutermost then FreeGraph else CreateGraph) [(value, Nothing)] variables
  pure (if isOutermost then Op.detach value else value, zipWith (fromMaybe . Op.zerosLike) variables found)
  where
    variable x = do
      isTracked <- Tensor.requiresGrad x
      if isTracked then evaluate (Op.alias x) else Raw.detach_t x >>= \leaf -> leaf <$ Tensor.setRequiresGrad leaf True

grads :: ([Tensor] -> Tensor) -> [Tensor] -> [Tensor]
grads f = snd . valueAndGrads f

grad :: (Tensor -> Tensor) -> Tensor -> Tensor
grad f x = head (grads (f . head) [x])

type Callback = Ptr () -> Ptr (Ptr ()) -> Int -> Ptr (Ptr ()) -> IO Int32

foreign import ccall "wrapper" wrapCallback :: Callback -> IO (FunPtr Callback)

foreign import ccall "&hs_tn_function_new" functionNew :: Stub

foreign import ccall "&hs_tn_tensor_list_new" listNew :: Stub

-- A callback is bound to its caller's system thread, so these need no stub.
foreign import ccall unsafe "tn_callback_error" callbackError :: Ptr () -> IO Int32

foreign import ccall unsafe "tn_scope_detach" detach :: Ptr () -> IO Int32

-- | For @custom@, @checkpoint@, hooks and the derivatives of functions. An exception fails the call that the function
-- serves, with a 'CallbackError'.
newFunction :: ([Tensor] -> IO [Tensor]) -> IO Function
newFunction body = mask_ $ do
  callback <- wrapCallback $ \_ handles count result -> do
    outcome <- try $ do
      outputs <- peekArray count handles >>= (mapM (\handle -> detach handle >> adopt handle) >=> body)
      call listNew (handlesIn outputs <> wordIn result) unitOut
    either (\failure -> withText (describe failure) callbackError) (const (pure 0)) outcome
  call functionNew (wordIn callback) handleOut `onException` freeHaskellFunPtr callback
  where
    describe :: SomeException -> String
    describe = filter (/= '\0') . displayException
