-- | Attention without dropout, which is pure.
module Tenon.Attention (attention, causalAttention) where

import Tenon.Internal.Call
import Tenon.Internal.Marshal
import Tenon.Internal.Types

foreign import ccall "&hs_tn_scaled_dot_product_attention_ttttdbdb" attentionStub :: Stub

attend :: Maybe Tensor -> Bool -> Tensor -> Tensor -> Tensor -> Tensor
attend mask isCausal query key value = compute attentionStub (tensors <> settings) handleOut
  where
    tensors = tensorIn query <> tensorIn key <> tensorIn value <> orNull tensorIn mask
    settings = noDropout <> boolIn isCausal <> usualScale <> boolIn False
    noDropout = floatIn 0
    usualScale = pointerIn floatIn Nothing

-- | @scaledDotProductAttention@ of a query, a key and a value, perhaps under a mask.
attention :: Maybe Tensor -> Tensor -> Tensor -> Tensor -> Tensor
attention mask = attend mask False

-- | The same, where no position sees a later one.
causalAttention :: Tensor -> Tensor -> Tensor -> Tensor
causalAttention = attend Nothing True
