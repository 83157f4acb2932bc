//! Pooling bags of embeddings without gathering them first.

use tenon_core::{DType, Result};
use tenon_cpu::bag::{EmbeddingBag, Pooling};

use crate::Operand;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, BISECT, Divisor, THREADS};

static BAG: Source = source!("bag.cu", AXES, BISECT, THREADS);

struct Bags<'a> {
    indices: Operand<'a>,
    offsets: Operand<'a>,
    count: usize,
    padding: Option<i64>,
}

impl Argument for Bags<'_> {
    fn append(&self, words: &mut Words) {
        [self.indices, self.offsets].append(words);
        [self.indices.numel(), self.count].append(words);
        [self.padding.is_some().into(), self.padding.unwrap_or(0)].append(words);
    }
}

impl Twin for EmbeddingBag {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([table, indices, offsets], [weights]) = job.named();
        let [pooled, owners, sizes, sources] = job.outputs();
        let dtype = table.dtype();
        let rows = table.size(0);
        let width = table.size(1);
        let bags = Bags { indices, offsets, count: sizes.numel(), padding: self.padding };

        let survey = job.kernel(&BAG, "survey", &[])?;
        let grid = Grid::threads(indices.numel().max(offsets.numel()));
        let is_refused = job.raises(|flag| survey.launch(grid, &[&owners, &bags, &offsets.numel(), &rows, flag]))?;
        if is_refused || !matches!(dtype, DType::F32 | DType::F64) {
            return Ok(Outcome::Declined);
        }

        let columns = Divisor(width.max(1) as i64);
        let grid = Grid::threads(bags.count * width.max(1));
        if self.pooling == Pooling::Max {
            job.kernel(&BAG, "take_largest", &[&dtype])?
                .launch(grid, &[&pooled, &sizes, &sources, &table, &bags, &width, &columns])?;
        } else {
            let averages = self.pooling == Pooling::Mean;
            job.kernel(&BAG, "add_rows", &[&dtype])?
                .launch(grid, &[&pooled, &sizes, &table, &weights, &bags, &width, &columns, &averages])?;
        }
        Ok(Outcome::Launched)
    }
}
