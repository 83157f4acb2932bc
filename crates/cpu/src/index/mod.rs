//! Reading and writing a tensor at places that other tensors name.
//!
//! Every indexing operator pairs each element of a *dense* tensor with one element of a *table*. An [`Addressing`]
//! says how, and [`Gather`] and [`Scatter`] move the elements one way or the other.

mod halves;
mod loops;
mod nonzero;
mod pivots;
mod walk;

pub use nonzero::Nonzero;
pub use pivots::RowOrder;
use smallvec::SmallVec;
use tenon_core::{Inputs, Kernel, Nature, Output, Result};
use walk::Pairing;

/// How a position in the dense tensor becomes one in the table.
///
/// The indices are i64 tensors of one shape, which broadcasts to the dense tensor's and has its rank. If there are
/// several they are contiguous.
#[derive(Clone, Debug, PartialEq)]
pub struct Addressing {
    /// For each index, the table's axis along which it picks.
    pub picked: SmallVec<[u8; 8]>,
    /// For each dense axis, the table's axis that steps with it, if one does. That one is at least as long.
    pub walked: SmallVec<[Option<u8>; 8]>,
    /// Whether a negative index counts from the end.
    pub wraps: bool,
}

/// Fills a dense output from a table. The inputs are the table and the indices, with any strides.
#[derive(Clone, Debug, PartialEq)]
pub struct Gather(pub Addressing);

impl Kernel for Gather {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        assert!(inputs[0].dtype() == outputs[0].dtype());
        let pairing = Pairing::new(&self.0, inputs[0].place(), *outputs[0], &inputs.0[1..])?;
        if outputs[0].numel() == 0 {
            return pairing.check_indices();
        }
        // SAFETY: the loop is for this dtype, and writes only the dense side, which is the output.
        unsafe { pairing.run(loops::gather(inputs[0].dtype()), false) }
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

/// What a [`Scatter`] makes of a table's element and a value. The larger or smaller of NaN and a number is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
    Multiply,
    Max,
    Min,
}

/// Updates the table, which is the output. The first input may be absent. Then come the dense values and the indices,
/// with any strides. Values that meet in one element arrive in row-major order, whatever the number of threads.
/// They have the table's dtype, except that f32 may be added to f64.
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    pub addressing: Addressing,
    pub combine: Combine,
    /// Whether every index is checked before the first write, because the caller would see a partial result.
    pub checks_first: bool,
}

impl Kernel for Scatter {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [_table, Some(values), indices @ ..] = inputs.0 else { unreachable!("there are values to scatter") };
        let dtype = outputs[0].dtype();
        let pairing = Pairing::new(&self.addressing, *outputs[0], values.place(), indices)?;
        if values.numel() == 0 {
            return pairing.check_indices();
        }
        if dtype.is_half() && self.combine != Combine::Replace {
            assert!(values.dtype() == dtype);
            // SAFETY: the table is the output.
            return unsafe { halves::scatter(&pairing, dtype, self.combine) };
        }
        let code = loops::scatter(dtype, values.dtype(), self.combine)?;
        if self.checks_first {
            pairing.check_indices()?;
        }
        // SAFETY: the loop is for these dtypes, and writes only the table, which is the output.
        unsafe { pairing.run(code, true) }
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}
