//! The layers, losses and optimizers of neural networks.

mod loss;
mod optimizer;
mod pool;
mod recurrent;
mod resample;
mod shared;
mod window;

use tenon_cpu::loss::{CrossEntropy, CrossEntropyBackward, Ctc, CtcBackward, MultilabelMargin, PickClass, SpreadClass};
use tenon_cpu::optimizer::OptimizerStep;
use tenon_cpu::pool::{AveragePool, AveragePoolAdjoint, MaxPool, MaxPoolAdjoint};
use tenon_cpu::recurrent::{Unroll, UnrollBackward};
use tenon_cpu::resample::{Resample, SamplePoints, SpreadPoints};
use tenon_cpu::window::{Fold, Unfold};

use super::{Registered, twin};

pub(super) static TWINS: &[Registered] = &[
    twin::<OptimizerStep>(),
    twin::<PickClass>(),
    twin::<SpreadClass>(),
    twin::<CrossEntropy>(),
    twin::<CrossEntropyBackward>(),
    twin::<MultilabelMargin>(),
    twin::<Ctc>(),
    twin::<CtcBackward>(),
    twin::<MaxPool>(),
    twin::<MaxPoolAdjoint>(),
    twin::<AveragePool>(),
    twin::<AveragePoolAdjoint>(),
    twin::<Resample>(),
    twin::<SamplePoints>(),
    twin::<SpreadPoints>(),
    twin::<Unfold>(),
    twin::<Fold>(),
    twin::<Unroll>(),
    twin::<UnrollBackward>(),
];
