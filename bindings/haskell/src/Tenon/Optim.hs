{-# LANGUAGE DeriveAnyClass, DeriveGeneric, FlexibleContexts #-}

-- | Pure optimizers, by PyTorch's formulas. Their state is a record, so it is compiled and saved with the model. The rate is
-- a tensor, so a schedule may change it without compiling anew.
--
-- > step = jitOver (\(state, batch) -> runStep (loss batch) state)
module Tenon.Optim (Method (..), runStep, Sgd (..), sgd, Adam (..), adam) where

import GHC.Generics (Generic)
import Tenon.Instances ()
import Tenon.Internal.Types
import qualified Tenon.Operators as Op
import Tenon.Parameterized

class Method optimizer where
  -- | The parameters and the state after a step along some gradients.
  update :: Parameterized model => model -> (model, optimizer model) -> (model, optimizer model)

-- | One step down a loss, and the loss before it. Forcing the outer pair computes the step.
runStep ::
  (Method optimizer, Parameterized model, Parameterized (optimizer model)) =>
  (model -> Tensor) -> (model, optimizer model) -> ((model, optimizer model), Tensor)
runStep lossOf state = forceParameters (update slopes state, loss)
  where
    (loss, slopes) = valueAndGradOf lossOf (fst state)

number :: Double -> Tensor
number value = Op.fullWith [] (RealScalar value) (ofDType F64)

-- | A tensor of rank 0 would otherwise take the dtype of the rate.
descend :: Parameterized model => Tensor -> model -> model -> model
descend rate = zipParameters (\parameter change -> Op.typeAs (parameter - rate * change) parameter)

-- | Stochastic gradient descent.
data Sgd model = Sgd {sgdRate :: Tensor, sgdMomentum :: Double, sgdVelocity :: model}
  deriving (Generic, Parameterized)

-- | For a rate and a model. It has no momentum until that is set.
sgd :: Parameterized model => Double -> model -> Sgd model
sgd rate model = Sgd (number rate) 0 (mapParameters Op.zerosLike model)

instance Method Sgd where
  update slopes (model, state)
    | sgdMomentum state == 0 = (descend (sgdRate state) model slopes, state)
    | otherwise = (descend (sgdRate state) model velocity, state {sgdVelocity = velocity})
    where
      velocity = zipParameters (\old slope -> old * realToFrac (sgdMomentum state) + slope) (sgdVelocity state) slopes

-- | Adam. With a weight decay it is AdamW.
data Adam model = Adam
  { adamRate :: Tensor
  , adamBetas :: (Double, Double)
  , adamEps :: Double
  , adamWeightDecay :: Double
  , adamSteps :: Tensor
  , adamMeans :: model
  , adamSquares :: model
  }
  deriving (Generic, Parameterized)

-- | For a rate and a model, with PyTorch's other defaults.
adam :: Parameterized model => Double -> model -> Adam model
adam rate model = Adam (number rate) (0.9, 0.999) 1e-8 0 (number 0) zeros zeros
  where
    zeros = mapParameters Op.zerosLike model

instance Method Adam where
  update slopes (model, state) = (descend (adamRate state) model decayed, state {adamSteps = steps, adamMeans = means, adamSquares = squares})
    where
      (beta1, beta2) = adamBetas state
      steps = adamSteps state + 1
      blend beta old new = old * realToFrac beta + new * realToFrac (1 - beta)
      means = zipParameters (blend beta1) (adamMeans state) slopes
      squares = zipParameters (\old slope -> blend beta2 old (Op.square (abs slope))) (adamSquares state) slopes
      firstShare = 1 - realToFrac beta1 ** steps
      secondShare = 1 - realToFrac beta2 ** steps
      changes = zipParameters (\mean square -> mean / firstShare / (sqrt (square / secondShare) + realToFrac (adamEps state))) means squares
      decayed
        | adamWeightDecay state == 0 = changes
        | otherwise = zipParameters (\change parameter -> change + parameter * realToFrac (adamWeightDecay state)) changes model
