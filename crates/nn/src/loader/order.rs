//! Which samples each batch has.

use tenon_core::{DType, Result, ensure, memory};
use tenon_engine::{Generator, ops};

/// No count of samples or ranks that is within this overflows a position.
const MOST_SAMPLES: i64 = 1 << 60;

/// How a [`Loader`](super::Loader) cuts a data set into batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batching {
    /// The samples in each batch.
    pub batch_size: i64,
    /// The seed of a new order for each epoch. `None` keeps the data set's order.
    pub shuffle: Option<u64>,
    /// Whether a last, smaller batch is left out.
    pub drop_last: bool,
}

pub(super) struct Epoch {
    count: i64,
    batching: Batching,
    number: u64,
    rank: i64,
    ranks: i64,
    /// The shuffled indices, once a batch has needed them.
    order: Option<Vec<i64>>,
}

impl Epoch {
    pub fn first(count: i64, batching: Batching) -> Result<Epoch> {
        ensure!(count >= 0, Argument, "the number of samples, {count}, is negative");
        ensure!(count <= MOST_SAMPLES, Limit, "over the limit of 2^60 samples");
        ensure!(batching.batch_size > 0, Argument, "the batch size {} is not positive", batching.batch_size);
        Ok(Epoch { count, batching, number: 0, rank: 0, ranks: 1, order: None })
    }

    pub fn turn_to(&mut self, number: u64) {
        self.number = number;
        self.order = None;
    }

    pub fn shard(&mut self, rank: i64, ranks: i64) {
        (self.rank, self.ranks) = (rank, ranks);
    }

    /// How many parts of `size` there are in `whole`, with a last, smaller one unless that is dropped.
    fn parts(&self, whole: i64, size: i64) -> i64 {
        whole / size + i64::from(whole % size > 0 && !self.batching.drop_last)
    }

    fn own_count(&self) -> i64 {
        self.parts(self.count, self.ranks)
    }

    pub fn batch_count(&self) -> i64 {
        self.parts(self.own_count(), self.batching.batch_size)
    }

    /// Those of the samples in one of the batches.
    pub fn indices(&mut self, batch: i64) -> Result<Vec<i64>> {
        if let (None, Some(seed)) = (&self.order, self.batching.shuffle) {
            let generator = Generator::new(seed.wrapping_add(self.number));
            self.order = Some(ops::randperm_using_with(self.count, Some(&generator), DType::I64)?.to_vec()?);
        }
        let first = batch * self.batching.batch_size;
        let len = self.batching.batch_size.min(self.own_count() - first);
        let mut indices = memory::vec_with_capacity(len as usize)?;
        let positions = (first..first + len).map(|own| (own * self.ranks + self.rank) % self.count);
        indices
            .extend(positions.map(|position| self.order.as_ref().map_or(position, |order| order[position as usize])));
        Ok(indices)
    }
}
