//! The two primitives that every indexing operator is made of. Each is the other's adjoint.

use std::iter::once;

use tenon_cpu::index::{Addressing, Combine, Gather, Scatter};

use crate::dispatch::{Naming, Operator};
use crate::ops::prelude::*;

static ADJOINT: Operator = Operator { name: "indexing", naming: Naming::Dropped };

/// A sum of more terms than this drifts too far in f32.
const MOST_NARROW_TERMS: i64 = 1024;

/// Each axis of the dense tensor steps through the same axis of the table, but for `axis`, where an index picks.
pub(super) fn along(axis: usize, rank: usize, wraps: bool) -> Addressing {
    let walked = (0..rank).map(|other| (other != axis).then_some(other as u8)).collect();
    Addressing { picked: smallvec![axis as u8], walked, wraps }
}

/// `index` as i64. PyTorch also takes i32.
pub(super) fn positions(index: &Tensor) -> Result<Tensor> {
    match index.dtype() {
        DType::I64 => Ok(index.clone()),
        DType::I32 => index.to_dtype(DType::I64),
        _ => bail!(DType, "an index must be an i64 or i32 tensor, but is {index:?}"),
    }
}

/// For the operators to which PyTorch gives no i32 index.
pub(super) fn check_i64(index: &Tensor) -> Result<()> {
    ensure!(index.dtype() == DType::I64, DType, "{index:?} must be an i64 tensor");
    Ok(())
}

/// `input`, or a vector of its element if it has rank 0.
pub(super) fn lifted(input: &Tensor) -> Result<Tensor> {
    if input.rank() == 0 { input.unsqueeze(0) } else { Ok(input.clone()) }
}

/// `result` in the shape of `model` again. If it has that it stays the same tensor, as an in-place call needs.
pub(super) fn shaped_like(result: Tensor, model: &Tensor) -> Result<Tensor> {
    if result.rank() == model.rank() { Ok(result) } else { result.reshape(model.sizes()) }
}

/// The kept indices, which are the inputs from `first` on.
fn kept_indices(b: &Backward<'_>, first: usize, addressing: &Addressing) -> Result<Vec<Tensor>> {
    (first..first + addressing.picked.len()).map(|input| b.input(input)).collect()
}

/// A tensor of the shape `sizes` that holds the elements of `table` at `indices`.
pub(super) fn read(
    call: Call,
    table: &Tensor,
    addressing: Addressing,
    indices: &[Tensor],
    sizes: &[i64],
) -> Result<Tensor> {
    check::destination(&call, table.dtype())?;
    let kernel = Gather(addressing);
    let dense = call.primitive(&kernel, once(table).chain(indices)).strided().output(sizes, table.dtype())?;
    dense.gradient(Keep::inputs_from(1), move |b, _| {
        let indices = kept_indices(b, 1, &kernel.0)?;
        let zeros = zeros_view(b.sizes(0), b.grad)?;
        write(Call::new(&ADJOINT), &zeros, kernel.0.clone(), &indices, b.grad, Combine::Add)
    })
}

/// Zeros that take no memory, for [`write`] to copy.
pub(super) fn zeros_view(sizes: &[i64], like: &Tensor) -> Result<Tensor> {
    ops::zeros_with(&[], like.options())?.expand(sizes)
}

/// `table`, with the dense `values` combined into it at `indices`.
pub(super) fn write(
    call: Call,
    table: &Tensor,
    addressing: Addressing,
    indices: &[Tensor],
    values: &Tensor,
    combine: Combine,
) -> Result<Tensor> {
    check::same_dtype(table, values)?;
    check::destination(&call, table.dtype())?;
    if combine == Combine::Add && is_crowded(table, &addressing, values) {
        let sums = scatter(Call::new(&ADJOINT), &table.to_dtype(DType::F64)?, addressing, indices, values, combine)?;
        return sums.to_dtype(table.dtype());
    }
    scatter(call, table, addressing, indices, values, combine)
}

/// Whether many narrow floats may meet in one place, in a table that costs little to widen beside them.
fn is_crowded(table: &Tensor, addressing: &Addressing, values: &Tensor) -> bool {
    let axes = values.sizes().iter().zip(&addressing.walked);
    let terms = || axes.filter(|(_, walked)| walked.is_none()).map(|(size, _)| size).product::<i64>();
    table.dtype().widened() == DType::F32 && values.numel() / 2 > table.numel() && terms() > MOST_NARROW_TERMS
}

/// Whether sorting the places that `values` go to is less work than widening the table. A row counts as one place.
fn is_sparse(table: &Tensor, index: &Tensor, values: &Tensor) -> bool {
    let has_rows = index.sizes().last() == Some(&1) && [table, values].iter().all(|x| x.strides().last() == Some(&1));
    let row = values.sizes().last().filter(|_| has_rows).map_or(1, |&len| len.max(1));
    values.numel() / row <= table.numel() / 8
}

fn scatter(
    call: Call,
    table: &Tensor,
    addressing: Addressing,
    indices: &[Tensor],
    values: &Tensor,
    combine: Combine,
) -> Result<Tensor> {
    let kernel = Scatter { addressing, combine, checks_first: call.destination_dtype().is_some() };
    let primitive = call.primitive(&kernel, [table, values].into_iter().chain(indices)).strided();
    let primitive = match combine {
        Combine::Replace => primitive,
        _ if table.dtype().is_half() && is_sparse(table, &indices[0], values) => primitive.widened_on_gpu(),
        _ => primitive.widened(),
    };
    let updated = primitive.update_strided()?;
    let is_linear = matches!(combine, Combine::Replace | Combine::Add);
    let keep = if is_linear { Keep::inputs_from(2) } else { Keep::INPUTS | Keep::OUTPUTS };
    updated.gradient(keep, move |b, input| {
        let places = Places {
            addressing: &kernel.addressing,
            indices: kept_indices(b, 2, &kernel.addressing)?,
            sizes: b.sizes(1),
        };
        match (combine, input) {
            (Combine::Replace, 0) => places.write(b.grad, &zeros_view(b.sizes(1), b.grad)?, combine),
            (Combine::Add, 0) => Ok(b.grad.clone()),
            (Combine::Replace | Combine::Add, _) => places.read(&b.grad.to_dtype(b.dtype(1))?),
            (Combine::Multiply, _) => places.product_gradient(b, input),
            (Combine::Max | Combine::Min, _) => places.extreme_gradient(b, input),
        }
    })
}

/// Where a [`write`] put its values, for its gradient to visit again.
struct Places<'a> {
    addressing: &'a Addressing,
    indices: Vec<Tensor>,
    sizes: &'a [i64],
}

impl Places<'_> {
    fn read(&self, table: &Tensor) -> Result<Tensor> {
        read(Call::new(&ADJOINT), table, self.addressing.clone(), &self.indices, self.sizes)
    }

    fn write(&self, table: &Tensor, values: &Tensor, combine: Combine) -> Result<Tensor> {
        write(Call::new(&ADJOINT), table, self.addressing.clone(), &self.indices, values, combine)
    }

    /// Each factor gets the product of the others. Zeros are kept out of the quotient that finds it: they are counted
    /// instead, and summed, so that the second derivative is right beside one or two of them as well.
    fn product_gradient(&self, b: &Backward<'_>, input: usize) -> Result<Tensor> {
        let [table, values] = b.inputs()?;
        if input == 0 {
            return b.grad * self.write(&table.ones_like()?, &values, Combine::Multiply)?.conj();
        }
        let is_zero = values.eq_scalar(0)?;
        let of_others =
            |own: &Tensor| self.read(&self.write(&zeros_view(table.sizes(), own)?, own, Combine::Add)?) - own;
        let nonzero = values.masked_fill(&is_zero, 1)?;
        let zero = is_zero.choose(&values, &Tensor::number(0)?)?;
        let other_zeros = of_others(&is_zero.to_dtype(DType::I64)?)?;
        let zero_factor = of_others(&zero)?.masked_fill(&other_zeros.eq_scalar(0)?, 1)?;
        let zero_factor = zero_factor.masked_fill(&other_zeros.gt_scalar(1)?, 0)?;
        let others = self.read(&self.write(&table, &nonzero, Combine::Multiply)?)? / nonzero * zero_factor;
        self.read(b.grad)? * others?.conj()
    }

    /// Ties share the gradient evenly.
    fn extreme_gradient(&self, b: &Backward<'_>, input: usize) -> Result<Tensor> {
        let result = b.output(0)?;
        let dtype = b.grad.dtype();
        let [table, values] = b.inputs()?;
        let table_ties = table.eq(&result)?.to_dtype(dtype)?;
        let value_ties = values.eq(&self.read(&result)?)?.to_dtype(dtype)?;
        let shares = (b.grad / self.write(&table_ties, &value_ties, Combine::Add))?;
        if input == 0 { shares * table_ties } else { self.read(&shares)? * value_ties }
    }
}
