//! Joining tensors along a dimension.

use tenon_core::{Inputs, Kernel, Output, Result};

use crate::strided::copy;

/// Lays its inputs, of any strides and dtypes, side by side along `axis`.
pub struct Concatenate {
    pub axis: usize,
}

impl Kernel for Concatenate {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let mut start = 0;
        for input in inputs.iter().filter(|input| input.numel() > 0) {
            copy(&mut outputs[0].window(self.axis, start, input.sizes()), *input)?;
            start += input.sizes()[self.axis];
        }
        Ok(())
    }
}
