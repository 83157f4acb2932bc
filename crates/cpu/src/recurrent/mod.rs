//! The time loop of a recurrent layer: one matrix product and one fused pass over the gates a step.
//!
//! The products with the input do not depend on each other, so the caller makes them all at once. Sequences are
//! `[time, batch, ..]`, and everything is contiguous.

mod backward;
mod forward;

pub use backward::UnrollBackward;
pub use forward::Unroll;
use tenon_core::Result;

use crate::math::Ieee;
use crate::matmul::{Matrix, MatrixMut, Number, Packed, Start, multiply, multiply_panels};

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

trait Gate: Number + Ieee {}

impl<T: Number + Ieee> Gate for T {}

/// The hidden weight, as the right operand of every step's product.
enum Weight<'a, T> {
    InPlace(Matrix<'a, T>),
    Packed(Packed<T>),
}

impl<'a, T: Number> Weight<'a, T> {
    fn new(matrix: Matrix<'a, T>, steps: usize, batch: usize) -> Result<Self> {
        // A product of one or two rows streams the weight, and gains nothing from panels.
        Ok(if steps > 1 && batch > 2 { Weight::Packed(Packed::new(matrix)?) } else { Weight::InPlace(matrix) })
    }

    /// Sets the `batch` rows of `product` to `start` plus those of `left` times this.
    fn apply(&self, batch: usize, left: &[T], start: Start<'_, T>, product: &mut [T]) -> Result<()> {
        let (inner, columns) = (left.len() / batch, product.len() / batch);
        let left = Matrix::new(left, batch, inner, inner);
        let product = MatrixMut::new(product, batch, columns, columns);
        match self {
            Weight::InPlace(matrix) => multiply(product, start, left, *matrix),
            Weight::Packed(packed) => multiply_panels(product, start, left, &packed.panels()),
        }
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
