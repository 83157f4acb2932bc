//! Sums and products of the numbers that bytes stand for, element by element.

use tenon_core::{Inputs, Kernel, Output, Result};
use tenon_cpu::{parallel, vectorized};

use crate::grid::{Bounds, Grid};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Multiply,
}

/// The inputs are bytes, their scale and perhaps their zero point; the same again; and the result's scale and perhaps
/// its zero point.
#[derive(Clone, Debug, PartialEq)]
pub struct Arithmetic {
    pub operation: Operation,
    pub bounds: Bounds,
}

impl Kernel for Arithmetic {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (operands, of_result) = inputs.0.split_at(6);
        let [(left, left_grid), (right, right_grid)] = [&operands[..3], &operands[3..]].map(|operand| {
            let ([bytes, scale], [zero_point]) = Inputs(operand).named();
            (bytes.slice::<u8>(), Grid::read(bytes.dtype(), scale, zero_point))
        });
        let ([scale], [zero_point]) = Inputs(of_result).named();
        let grids = [left_grid, right_grid, Grid::read(outputs[0].dtype(), scale, zero_point).within(self.bounds)];
        parallel::rows(left.len(), 1, outputs[0].slice_mut::<u8>(), |range, results| {
            vectorized!(combine(self.operation, grids, &left[range.clone()], &right[range], results));
            Ok(())
        })
    }
}

#[inline(always)]
fn combine(operation: Operation, [a, b, c]: [Grid; 3], left: &[u8], right: &[u8], results: &mut [u8]) {
    let elements = results.iter_mut().zip(left.iter().zip(right));
    match operation {
        Operation::Add => {
            let [a_ratio, b_ratio] = [a.scale / c.scale, b.scale / c.scale];
            for (result, (&x, &y)) in elements {
                *result = c.byte(a.steps(x) * a_ratio + b.steps(y) * b_ratio);
            }
        }
        Operation::Multiply => {
            let ratio = a.scale * b.scale / c.scale;
            for (result, (&x, &y)) in elements {
                *result = c.byte(a.steps(x) * b.steps(y) * ratio);
            }
        }
    }
}
