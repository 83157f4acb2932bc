//! Putting the rows of a matrix in order.

use tenon_core::{Inputs, Kernel, Output, Result, with_dtype};

use super::key::Keyed;

/// The indices of the rows of a matrix that has columns, in stable lexicographic order.
#[derive(Clone, Debug, PartialEq)]
pub struct OrderRows;

impl Kernel for OrderRows {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrix = inputs[0];
        let width = inputs[0].size(1);
        let order = outputs[0].slice_mut::<i64>();
        order.iter_mut().zip(0..).for_each(|(place, index)| *place = index);
        with_dtype!(matrix.dtype(), T in floats | halves | integers | bool => {
            let keys = |row: i64| matrix.slice::<T>()[row as usize * width..][..width].iter().map(|value| value.key());
            sort(order, &|a, b| keys(a).cmp(keys(b)));
            Ok(())
        })
    }
}

/// It is compiled once for all dtypes, and needs no workspace.
fn sort(order: &mut [i64], compare: &dyn Fn(i64, i64) -> std::cmp::Ordering) {
    order.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
}
