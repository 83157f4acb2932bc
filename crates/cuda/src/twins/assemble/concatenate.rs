//! Joining tensors along a dimension. The output is seen as a matrix, of which each input fills some columns.

use smallvec::SmallVec;
use tenon_core::{Layout, Result};
use tenon_cpu::assemble::Concatenate;
use tenon_cpu::strided::Copy;

use crate::Operand;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Divisor, Grain, THREADS};

static CONCATENATE: Source = source!("concatenate.cu", AXES, THREADS);

/// How many pieces one launch takes.
const ROOM: usize = 16;

/// An input whose rows are contiguous. All is in bytes.
struct Piece {
    address: i64,
    stride: i64,
    /// Where it begins in a row of the output.
    start: i64,
    width: i64,
}

impl Twin for Concatenate {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [output] = job.outputs();
        let [rows, _, inner] = output.around(self.axis).map(|size| size as i64);
        let bytes = output.dtype().size() as i64;
        let mut start = 0;
        let mut pieces = SmallVec::<[Piece; ROOM]>::new();
        for &input in job.inputs.iter().flatten().filter(|input| input.numel() > 0) {
            let width = input.numel() as i64 / rows;
            match row_stride(input, rows, width).filter(|_| input.dtype() == output.dtype()) {
                Some(stride) => pieces.push(Piece {
                    address: input.address() as i64,
                    stride: stride * bytes,
                    start: start * inner * bytes,
                    width: width * bytes,
                }),
                None => {
                    let window = output.viewed(start * inner, input.sizes(), output.strides());
                    job.run(&Copy, &[Some(input)], &[window])?;
                }
            }
            start += input.sizes()[self.axis];
        }
        for neighbours in pieces.chunk_by(|left, right| left.start + left.width == right.start) {
            neighbours.chunks(ROOM).try_for_each(|batch| interleave(job, output, rows, batch))?;
        }
        Ok(Outcome::Launched)
    }
}

/// If `input` can be seen as evenly spaced rows that are each contiguous.
fn row_stride(input: Operand<'_>, rows: i64, width: i64) -> Option<i64> {
    let matrix = Layout::new(input.sizes(), input.strides(), 0).reshaped(&[rows, width])?;
    (width == 1 || matrix.strides[1] == 1).then_some(if rows == 1 { 0 } else { matrix.strides[0] })
}

fn interleave(job: &Job<'_>, output: Operand<'_>, rows: i64, pieces: &[Piece]) -> Result<()> {
    let first = pieces[0].start;
    let width = pieces.iter().map(|piece| piece.width).sum::<i64>();
    let address = output.address() as i64 + first;
    let stride = if rows == 1 { 0 } else { (output.numel() * output.dtype().size()) as i64 / rows };
    let amounts = pieces.iter().flat_map(|piece| [piece.address, piece.stride, piece.width]);
    let grain = Grain::dividing(amounts.chain([address, stride]));

    let columns = width / grain.0;
    let packed: [[i64; 3]; ROOM] = std::array::from_fn(|place| match pieces.get(place) {
        Some(piece) => [piece.address, piece.stride / grain.0, (piece.start - first) / grain.0],
        None => [0, 0, columns],
    });
    let count = (rows * columns) as usize;
    job.kernel(&CONCATENATE, "interleave", &[&grain, &ROOM])?
        .launch(Grid::threads(count), &[&address, &(stride / grain.0), &count, &Divisor(columns), &packed])
}
