//! How the dense tensor, the indices and the table step together.

use smallvec::SmallVec;
use tenon_core::{DType, Dims, Result};
use tenon_cpu::index::Addressing;

use super::BOUNDS;
use crate::Operand;
use crate::job::{Job, Outcome, Temporary};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Axes, THREADS};

static PAIRING: Source = source!("pairing.cu", AXES, BOUNDS, THREADS);

/// An axis of the dense tensor, with each operand's stride along it.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: i64,
    pub dense: i64,
    pub index: i64,
    /// Absent if the table does not step with it.
    pub table: Option<i64>,
}

/// The table's axis along which an index picks.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    size: i64,
    /// What is added to a negative index.
    wrap: i64,
    pub stride: i64,
}

impl Bounds {
    fn along(addressing: &Addressing, table: Operand<'_>, axis: u8) -> Bounds {
        let size = table.sizes()[usize::from(axis)];
        let stride = table.strides()[usize::from(axis)];
        let is_stepped = size > 1 && table.numel() > 0;
        Bounds { size, wrap: if addressing.wraps { size } else { 0 }, stride: if is_stepped { stride } else { 0 } }
    }

    pub fn with_stride(self, stride: i64) -> Bounds {
        Bounds { stride, ..self }
    }
}

impl Argument for Bounds {
    fn append(&self, words: &mut Words) {
        [self.size, self.wrap, self.stride].append(words);
    }
}

pub(super) struct Pairing<'a> {
    /// From the outermost inwards, without those of size 1.
    pub axes: SmallVec<[Axis; 4]>,
    pub bounds: Bounds,
    /// The table's element at position 0.
    pub origin: Operand<'a>,
    first_index: Operand<'a>,
    /// Several indices, folded into one that counts through the table's memory.
    folded: Option<Temporary>,
}

impl<'a> Pairing<'a> {
    pub fn new(
        job: &Job<'_>,
        addressing: &Addressing,
        table: Operand<'a>,
        dense: Operand<'_>,
        indices: &[Option<Operand<'a>>],
    ) -> Result<Self> {
        let first_index = indices[0].expect("there is an index");
        let axis = |axis: usize| Axis {
            size: dense.sizes()[axis],
            dense: dense.strides()[axis],
            index: if first_index.size(axis) == 1 { 0 } else { first_index.strides()[axis] },
            table: addressing.walked[axis].map(|walked| table.strides()[usize::from(walked)]),
        };
        let axes = (0..dense.sizes().len()).map(axis).filter(|axis| axis.size != 1).collect();
        let picked: SmallVec<[Bounds; 4]> =
            addressing.picked.iter().map(|&axis| Bounds::along(addressing, table, axis)).collect();
        if let [bounds] = picked[..] {
            return Ok(Pairing { axes, bounds, origin: table, first_index, folded: None });
        }
        let (folded, bounds, lowest) = fold(job, &picked, indices)?;
        Ok(Pairing { axes, bounds, origin: table.viewed(lowest, &[], &[]), first_index, folded: Some(folded) })
    }

    pub fn index(&self) -> Operand<'_> {
        self.folded.as_ref().map_or(self.first_index, Temporary::operand)
    }

    /// Fills `positions` with those that the index picks along `axes`, and tells whether all are in range.
    pub fn read_positions(&self, job: &Job<'_>, axes: &Axes<1>, positions: &Temporary) -> Result<bool> {
        let kernel = job.kernel(&PAIRING, "read_positions", &[&axes.room()])?;
        let count = positions.operand().numel();
        let is_refused = job.raises(|flag| {
            kernel.launch(Grid::threads(count), &[positions, &self.index(), &count, axes, &self.bounds, flag])
        })?;
        Ok(!is_refused)
    }

    /// All that there is to do if the dense tensor is empty.
    pub fn check_indices(&self, job: &Job<'_>) -> Result<Outcome> {
        let index = self.index();
        if index.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let axes = Axes::new(index.sizes(), [index.strides()]);
        let positions = job.temporary(DType::I64, index.sizes())?;
        Ok(if self.read_positions(job, &axes, &positions)? { Outcome::Launched } else { Outcome::Declined })
    }
}

/// One index that stands for all, its bounds, and the table's offset at its position 0.
fn fold(job: &Job<'_>, picked: &[Bounds], indices: &[Option<Operand<'_>>]) -> Result<(Temporary, Bounds, i64)> {
    // The folded stride keeps what the others' have in common, so that aligned rows are still seen to be.
    let bits = picked.iter().fold(0, |bits, bounds| bits | bounds.stride);
    let stride = (bits & -bits).max(1);
    let reaches: Dims = picked.iter().map(|bounds| bounds.stride / stride * (bounds.size - 1)).collect();
    let below: i64 = reaches.iter().map(|&reach| -reach.min(0)).sum();
    let size = reaches.iter().map(|reach| reach.abs()).sum::<i64>() + 1;

    let folded = job.temporary(DType::I64, indices[0].expect("there is an index").sizes())?;
    let kernel = job.kernel(&PAIRING, "fold", &[])?;
    let count = folded.operand().numel();
    for (place, (index, bounds)) in indices.iter().zip(picked).enumerate() {
        let bounds = bounds.with_stride(bounds.stride / stride);
        kernel.launch(Grid::threads(count), &[&folded, index, &count, &bounds, &(place == 0), &below])?;
    }
    Ok((folded, Bounds { size, wrap: 0, stride }, -below * stride))
}
