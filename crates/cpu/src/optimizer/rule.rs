//! Each optimizer's formulas for one element, in any kind of number.

use std::ops::{Add, Div, Mul, Sub};

use crate::math::{Ieee, Unbounded};

/// A float, or an [`Unbounded`] number.
pub(super) trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn nearest(value: f64) -> Self;
    fn root(self) -> Self;
}

impl<T: Ieee> Number for T {
    #[inline(always)]
    fn nearest(value: f64) -> T {
        T::of(value)
    }

    #[inline(always)]
    fn root(self) -> T {
        self.sqrt()
    }
}

impl Number for Unbounded<f64> {
    fn nearest(value: f64) -> Self {
        value.into()
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

/// What the methods have in common.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub rate: f64,
    /// How much of the parameter is added to its gradient.
    pub decay: f64,
    /// What is added to the root of an average of squares.
    pub eps: f64,
}

/// A method that remembers `M` moments.
pub(super) trait Rule<const M: usize>: Copy {
    /// Whether the first moment is an average of squares.
    const HAS_SQUARES: bool;

    /// Updates the moments, and gives the new parameter. `grad` includes the decay.
    fn step<N: Number>(self, setting: Setting, grad: N, parameter: N, moments: &mut [N; M]) -> N;
}

/// `kept * average + (1 - kept) * value`. Adding a share of their difference would lose a small value to cancellation.
#[inline(always)]
fn blend<N: Number>(kept: f64, average: N, value: N) -> N {
    N::nearest(kept) * average + N::nearest(1.0 - kept) * value
}

/// [`blend`] with the square of `value`, which by itself would overflow sooner.
#[inline(always)]
fn blend_square<N: Number>(kept: f64, average: N, value: N) -> N {
    N::nearest(kept) * average + N::nearest(1.0 - kept) * value * value
}

#[derive(Clone, Copy)]
pub(super) struct Plain;

impl Rule<0> for Plain {
    const HAS_SQUARES: bool = false;

    #[inline(always)]
    fn step<N: Number>(self, setting: Setting, grad: N, parameter: N, _: &mut [N; 0]) -> N {
        parameter - N::nearest(setting.rate) * grad
    }
}

#[derive(Clone, Copy)]
pub(super) struct Momentum {
    pub momentum: f64,
    pub nesterov: bool,
}

impl Rule<1> for Momentum {
    const HAS_SQUARES: bool = false;

    #[inline(always)]
    fn step<N: Number>(self, setting: Setting, grad: N, parameter: N, [velocity]: &mut [N; 1]) -> N {
        let momentum = N::nearest(self.momentum);
        *velocity = momentum * *velocity + grad;
        let direction = if self.nesterov { grad + momentum * *velocity } else { *velocity };
        parameter - N::nearest(setting.rate) * direction
    }
}

/// The rate already corrects the bias of the mean.
#[derive(Clone, Copy)]
pub(super) struct Adam {
    pub betas: [f64; 2],
    /// What a decoupled decay leaves of the parameter.
    pub shrink: f64,
    /// Corrects the bias of the root of the squares.
    pub unbias: f64,
}

impl Rule<2> for Adam {
    const HAS_SQUARES: bool = true;

    #[inline(always)]
    fn step<N: Number>(self, setting: Setting, grad: N, parameter: N, [squares, mean]: &mut [N; 2]) -> N {
        *mean = blend(self.betas[0], *mean, grad);
        *squares = blend_square(self.betas[1], *squares, grad);
        let direction = *mean / (squares.root() * N::nearest(self.unbias) + N::nearest(setting.eps));
        N::nearest(self.shrink) * parameter - N::nearest(setting.rate) * direction
    }
}

/// It has a second moment only with a momentum.
#[derive(Clone, Copy)]
pub(super) struct RmsProp {
    pub alpha: f64,
    pub momentum: f64,
}

impl<const M: usize> Rule<M> for RmsProp {
    const HAS_SQUARES: bool = true;

    #[inline(always)]
    fn step<N: Number>(self, setting: Setting, grad: N, parameter: N, moments: &mut [N; M]) -> N {
        moments[0] = blend_square(self.alpha, moments[0], grad);
        let mut direction = grad / (moments[0].root() + N::nearest(setting.eps));
        if let Some(velocity) = moments.get_mut(1) {
            *velocity = N::nearest(self.momentum) * *velocity + direction;
            direction = *velocity;
        }
        parameter - N::nearest(setting.rate) * direction
    }
}
