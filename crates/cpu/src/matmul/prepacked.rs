//! Products with an f32 matrix that a plan packs once, for as long as it does not change.

use tenon_core::{Inputs, Kernel, Output, Result};

use super::panels::PanelLayout;
use super::{Matrix, MatrixMut, Ready, Start, multiply_panels};

/// From a matrix `[k, n]` that is not empty, of any strides: its panels.
#[derive(Clone, Debug, PartialEq)]
pub struct Pack;

impl Pack {
    /// The length of the output.
    pub fn len_for(k: usize, n: usize) -> usize {
        PanelLayout::new::<f32>(k, n).len()
    }
}

impl Kernel for Pack {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrix = Matrix::<f32>::of_batch(inputs[0], 0);
        PanelLayout::new::<f32>(matrix.rows, matrix.columns).pack(matrix, outputs[0].slice_mut())
    }
}

/// Multiplies `[m, k]` by what [`Pack`] made, and adds the third input, a contiguous row of `n`, if there is one.
#[derive(Clone, Debug, PartialEq)]
pub struct PackedMatmul;

impl Kernel for PackedMatmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([input, weights], [bias]) = inputs.named();
        let a = Matrix::<f32>::of_batch(input, 0);
        let n = outputs[0].size(1);
        let b = Ready::new(weights.slice(), a.columns, n);
        let start = bias.map_or(Start::Zero, |bias| Start::ColumnBias(bias.slice()));
        multiply_panels(MatrixMut::new(outputs[0].slice_mut(), a.rows, n, n), start, a, &b)
    }
}
