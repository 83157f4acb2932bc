//! The time loop of a recurrent layer: one matrix product and one fused pass over the gates a step.
//!
//! The products with the input do not depend on each other, so the caller makes them all at once. Sequences are
//! `[time, batch, ..]`, and everything is contiguous.

mod backward;
mod forward;

pub use backward::UnrollBackward;
pub use forward::Unroll;
use num_traits::Float;

use crate::math;
use crate::matmul::Number;

/// What a step computes. Gates lie in PyTorch's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Tanh,
    Relu,
    /// Reset, update and candidate. The reset gate scales the product with the hidden state.
    Gru,
    /// Input, forget, candidate and output.
    Lstm,
}

impl Cell {
    pub fn gates(self) -> usize {
        match self {
            Cell::Tanh | Cell::Relu => 1,
            Cell::Gru => 3,
            Cell::Lstm => 4,
        }
    }
}

/// About what one unit of one gate costs, in simple operations.
const GATE_COST: usize = 8;

trait Gate: Number + Float {
    fn logistic(self) -> Self;
    fn squash(self) -> Self;
}

impl Gate for f32 {
    #[inline(always)]
    fn logistic(self) -> f32 {
        (1.0 + math::exp(-self)).recip()
    }

    #[inline(always)]
    fn squash(self) -> f32 {
        self.tanh()
    }
}

impl Gate for f64 {
    fn logistic(self) -> f64 {
        (1.0 + (-self).exp()).recip()
    }

    fn squash(self) -> f64 {
        self.tanh()
    }
}

/// The `index`th of the pieces of `len` that make up `whole`.
#[inline(always)]
fn piece<T>(whole: &[T], index: usize, len: usize) -> &[T] {
    &whole[index * len..][..len]
}

#[inline(always)]
fn piece_mut<T>(whole: &mut [T], index: usize, len: usize) -> &mut [T] {
    &mut whole[index * len..][..len]
}

/// A row of gates as one slice for each.
#[inline(always)]
fn gates_of<T, const N: usize>(row: &[T], units: usize) -> [&[T]; N] {
    std::array::from_fn(|gate| piece(row, gate, units))
}

#[inline(always)]
fn gates_of_mut<T, const N: usize>(mut row: &mut [T], units: usize) -> [&mut [T]; N] {
    std::array::from_fn(|_| row.split_off_mut(..units).expect("the row holds every gate"))
}
