-- | Changes to a Haskell thread's state that last as long as an action does.
module Tenon.Scope (noGrad, enableGrad, inferenceMode, lazily, autocast, withTraceContext, withTrace) where

import Control.Exception (bracket, bracket_)
import Tenon.Internal.Call (withOwnContext)
import Tenon.Library
import Tenon.Internal.Types (DType (..))

withMode :: (mode -> IO mode) -> mode -> IO a -> IO a
withMode set mode action = withOwnContext (bracket (set mode) set (const action))

-- | Operators in 'IO' record nothing for gradients. Pure ones are not affected, since they run wherever they are
-- forced: cut them off with @detach@.
noGrad :: IO a -> IO a
noGrad = withMode setGradEnabled False

-- | Undoes an enclosing 'noGrad'.
enableGrad :: IO a -> IO a
enableGrad = withMode setGradEnabled True

-- | Like 'noGrad', and 'enableGrad' does not undo it.
inferenceMode :: IO a -> IO a
inferenceMode = withMode setInferenceMode True

-- | The operators that run meanwhile on this thread, pure ones too, leave their kernels until 'realize' or a read needs
-- them. Its end runs nothing.
lazily :: IO a -> IO a
lazily = withMode setLazy True

-- | The products and convolutions that run meanwhile on this thread compute in 'F16' or 'BF16', as under
-- @torch.autocast@; 'F32' switches that off. A pure one is cast if it is forced meanwhile, so 'Control.Exception.evaluate'
-- the results inside, and whatever must stay in f32 before.
autocast :: DType -> IO a -> IO a
autocast = withMode setAutocast

-- | Shows under a name, in a trace, the operators that run meanwhile on this thread.
withTraceContext :: String -> IO a -> IO a
withTraceContext name = withOwnContext . bracket_ (tracePush name) tracePop

-- | Traces an action. It takes what 'traceStartWith' takes.
withTrace :: String -> Bool -> Maybe FilePath -> IO a -> IO a
withTrace report stopAtNaN path = bracket_ (traceStartWith report stopAtNaN path) traceStop
