//! Products of real floats and their gradients, whose partial products may leave the range of any type.

use tenon_core::{DType, Result};
use tenon_cpu::reduce::{Product, ProductGradient};

use super::lines::{Lines, Work};
use super::numbers::{AFFINE, RANGE};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static PRODUCT: Source = source!("product.cu", AFFINE, RANGE);

/// It is as wide as an `Rescaled`.
const RESCALED: DType = DType::C128;

impl Twin for Product {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let factors = job.input(0);
        let [products] = job.outputs();
        let kernel = job.kernel(&PRODUCT, "product", &[&factors.dtype()])?;
        Lines::middle(factors.around(1)).launch(job, kernel, Work::Folds(1), &[&factors, &products])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for ProductGradient {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([grads, factors], []) = job.named();
        let [output] = job.outputs();
        if factors.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let lines = Lines::last(&factors);
        let kernel = |entry| job.kernel(&PRODUCT, entry, &[&factors.dtype()]);
        if !self.running {
            lines.launch(job, kernel("product_gradient")?, Work::FoldsAndWrites(1), &[&grads, &factors, &output])?;
            return Ok(Outcome::Launched);
        }
        let before = job.temporary(RESCALED, factors.sizes())?;
        lines.launch(job, kernel("products_before")?, Work::Scans, &[&factors, &before])?;
        lines.launch(job, kernel("running_gradient")?, Work::Scans, &[&grads, &factors, &before, &output])?;
        Ok(Outcome::Launched)
    }
}
