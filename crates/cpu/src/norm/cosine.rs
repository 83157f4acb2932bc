//! The angles between corresponding vectors.

use tenon_core::{Inputs, Kernel, Output, Result};

use crate::real::sums;
use crate::{parallel, vectorized};

/// The cosines between the vectors along the last axis of two f32 tensors. A length below `least` counts as that.
#[derive(Clone, Debug, PartialEq)]
pub struct Cosines {
    pub least: f64,
}

impl Kernel for Cosines {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([firsts, seconds], []) = inputs.named();
        let len = firsts.size(firsts.sizes().len() - 1);
        let [firsts, seconds] = [firsts, seconds].map(|vectors| vectors.slice::<f32>());
        let cosines = outputs[0].slice_mut::<f32>();
        parallel::rows(cosines.len(), 2 * len, cosines, |rows, cosines| {
            vectorized!(for (row, cosine) in rows.zip(cosines) {
                let pair = [&firsts[row * len..][..len], &seconds[row * len..][..len]];
                let [product, first, second] = sums(pair, |[a, b]| {
                    let (a, b) = (f64::from(a), f64::from(b));
                    [a * b, a * a, b * b]
                });
                *cosine = (product / (first.sqrt().max(self.least) * second.sqrt().max(self.least))) as f32;
            });
            Ok(())
        })
    }
}
