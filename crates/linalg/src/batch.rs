//! From a kernel's tensors to single matrices.

use std::ops::Range;

use faer::MatRef;
use tenon_core::{Dims, Element, Error, Input, Inputs, Output, Result, error};

use crate::Team;
use crate::number::Number;

/// The kernel that applies a routine to each matrix of a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Batched<R> {
    pub routine: R,
    pub team: Team,
}

pub(crate) trait Routine: Sync {
    /// Computes the results of some of the matrices. The outputs hold theirs alone.
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()>;
}

/// Makes kernels of routines. Naming each here is what instantiates it in this crate, and not in its caller's.
macro_rules! kernels {
    ($($routine:ty),+) => {$(
        impl tenon_core::Kernel for $crate::Batched<$routine> {
            fn run(
                &self,
                inputs: &tenon_core::Inputs<'_>,
                outputs: &mut [tenon_core::Output<'_>],
            ) -> tenon_core::Result<()> {
                $crate::batch::divide(self.team, inputs, outputs, &|share, outputs| {
                    tenon_core::with_dtype!(inputs[0].dtype(), T in floats | complexes => {
                        $crate::batch::Routine::run::<T>(&self.routine, share, outputs)
                    })
                })
            }

            fn nature(&self) -> tenon_core::Nature {
                tenon_core::Nature::Checking
            }
        }
    )+};
}
pub(crate) use kernels;

/// One thread's part of a batch.
pub(crate) struct Share<'a> {
    pub inputs: &'a Inputs<'a>,
    pub indices: Range<usize>,
    /// For work within a matrix, which has the threads to itself when it is the only one.
    pub team: Team,
}

type Body<'a> = dyn Fn(&Share<'_>, &mut [Output<'_>]) -> Result<()> + Sync + 'a;

/// Runs `body` on shares of the batch that the first input has.
pub(crate) fn divide(team: Team, inputs: &Inputs<'_>, outputs: &mut [Output<'_>], body: &Body<'_>) -> Result<()> {
    let written: usize = outputs.iter().map(|output| output.numel()).sum();
    if written == 0 {
        return Ok(());
    }
    let (batch, [m, n]) = split_sizes(inputs[0].sizes());
    let count = batch.iter().product::<i64>() as usize;
    let cost = (m * n).max(written / count).saturating_mul(m.min(n) + 4) + 64;
    let outputs = &*outputs;
    assert!(outputs.iter().all(|output| output.is_contiguous() && output.numel() % count == 0));
    team.0(count, cost, &|indices| {
        crate::dense::prepare_thread()?;
        let lengths: Dims = outputs.iter().map(|output| (output.numel() / count * indices.len()) as i64).collect();
        let part = |(output, length): (&Output<'_>, _)| {
            let start = output.numel() / count * indices.start * output.dtype().size();
            // SAFETY: the outputs are ours alone, and the team's ranges are disjoint and within the batch.
            unsafe { Output::new(output.data().cast_mut().add(start), output.dtype(), length, &[1]) }
        };
        let mut parts: Vec<_> = outputs.iter().zip(lengths.chunks(1)).map(part).collect();
        body(&Share { inputs, indices, team }, &mut parts)
    })
}

fn split_sizes(sizes: &[i64]) -> (&[i64], [usize; 2]) {
    let (batch, matrix) = sizes.split_last_chunk().expect("the operator checked the rank");
    (batch, matrix.map(|size| size as usize))
}

impl<'a> Share<'a> {
    pub fn matrices<T: Element>(&self, input: usize) -> Matrices<'a, T> {
        Matrices::new(self.inputs[input])
    }

    /// A numerical failure that names the matrix at `index`.
    #[cold]
    pub fn failure(&self, mut index: usize, problem: std::fmt::Arguments<'_>) -> Error {
        let mut position = Dims::from_slice(split_sizes(self.inputs[0].sizes()).0);
        for size in position.iter_mut().rev() {
            (index, *size) = (index / *size as usize, index as i64 % *size);
        }
        match position[..] {
            [] => error!(Numeric, "the matrix {problem}"),
            [only] => error!(Numeric, "batch element {only} {problem}"),
            _ => error!(Numeric, "batch element {position:?} {problem}"),
        }
    }
}

/// An input as a list of matrices.
pub(crate) struct Matrices<'a, T> {
    input: Input<'a>,
    first: MatRef<'a, T>,
    /// The distance from each matrix to the next, if it is always the same.
    step: Option<isize>,
}

impl<'a, T: Element> Matrices<'a, T> {
    fn new(input: Input<'a>) -> Self {
        let (batch, [m, n]) = split_sizes(input.sizes());
        assert!(input.dtype() == T::DTYPE && !batch.contains(&0));
        let stride = |axis: usize| input.strides()[axis] as isize;
        let mut axes = (0..batch.len()).rev().filter(|&axis| batch[axis] > 1).peekable();
        let step = axes.peek().map_or(0, |&innermost| stride(innermost));
        let follows = |next, axis| (stride(axis) == next).then(|| stride(axis).wrapping_mul(batch[axis] as isize));
        let step = axes.try_fold(step, follows).map(|_| step);
        // SAFETY: the batch is not empty, so these are elements of the input.
        let first =
            unsafe { MatRef::from_raw_parts(input.data().cast(), m, n, stride(batch.len()), stride(batch.len() + 1)) };
        Matrices { input, first, step }
    }

    pub fn shape(&self) -> (usize, usize) {
        self.first.shape()
    }

    /// The matrix at an index of the share that this came from.
    #[inline(always)]
    pub fn at(&self, index: usize) -> MatRef<'a, T> {
        let first = self.first;
        let offset = self.step.map_or_else(|| self.offset(index), |step| step * index as isize);
        let data = first.as_ptr().wrapping_offset(offset);
        // SAFETY: all inputs have the batch that shares divide, and each matrix is laid out like the first.
        unsafe { MatRef::from_raw_parts(data, first.nrows(), first.ncols(), first.row_stride(), first.col_stride()) }
    }

    fn offset(&self, mut index: usize) -> isize {
        let mut offset = 0;
        for axis in (0..self.input.sizes().len() - 2).rev() {
            offset += (index % self.input.size(axis)) as isize * self.input.strides()[axis] as isize;
            index /= self.input.size(axis);
        }
        offset
    }
}

/// Takes the next matrix's `length` results from the front of an output.
#[inline(always)]
pub(crate) fn take<'a, T>(output: &mut &'a mut [T], length: usize) -> &'a mut [T] {
    output.split_off_mut(..length).expect("an output has room for each matrix of its share")
}
