//! Joining tensors along a dimension.

use smallvec::SmallVec;
use tenon_core::{Input, Inputs, Kernel, Output, Result, with_width};

use crate::parallel;
use crate::strided::copy;

/// Pieces that are on average shorter than this are not worth a call to `memcpy` each.
const SHORT_PIECE: usize = 8;

/// Lays its inputs, of any strides and dtypes, side by side along `axis`.
#[derive(Clone, Debug, PartialEq)]
pub struct Concatenate {
    pub axis: usize,
}

impl Kernel for Concatenate {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let output = &mut outputs[0];
        let filled = || inputs.iter().filter(|input| input.numel() > 0);
        let [rows, length, inner] = output.around(self.axis);
        let is_plain = |input: &Input<'_>| input.dtype() == output.dtype() && input.is_contiguous();
        if (rows == 1 || length * inner >= SHORT_PIECE * inputs.0.len()) && filled().all(is_plain) {
            return with_width!(output.dtype(), T => {
                let sources: SmallVec<[&[T]; 8]> = filled().map(Input::slice).collect();
                interleave(output.slice_mut(), &sources, rows)
            });
        }
        let mut start = 0;
        for input in filled() {
            copy(&mut output.window(self.axis, start, input.sizes()), *input)?;
            start += input.sizes()[self.axis];
        }
        Ok(())
    }
}

/// Writes the first row of each source, then the second of each, and so on. The threads share the output evenly,
/// however many and however uneven the sources are.
fn interleave<T: Copy + Send + Sync>(output: &mut [T], sources: &[&[T]], rows: usize) -> Result<()> {
    let widths: SmallVec<[usize; 8]> = sources.iter().map(|source| source.len() / rows).collect();
    let width: usize = widths.iter().sum();
    parallel::rows(output.len(), 1, output, |range, mut rest| {
        let (mut row, mut skipped) = (range.start / width, range.start % width);
        while !rest.is_empty() {
            for (source, &width) in sources.iter().zip(&widths) {
                let piece = &source[row * width..][skipped.min(width)..width];
                let (part, after) = rest.split_at_mut(piece.len().min(rest.len()));
                part.copy_from_slice(&piece[..part.len()]);
                (rest, skipped) = (after, skipped.saturating_sub(width));
            }
            row += 1;
        }
        Ok(())
    })
}
