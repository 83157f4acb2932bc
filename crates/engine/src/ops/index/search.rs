//! Finding values among others.

use tenon_cpu::order::Search;

use crate::ops::prelude::*;

/// Where a value goes among its equals.
#[mode]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// For each element of `input`, the index along the last dimension of `sorted_sequence` at which it would keep the
/// order: before its equals, or after them if `right` or `side` says so. The sequence is a vector, or has the leading
/// dimensions of `input`. If it is not in order, `sorter` holds the indices that sort it. NaN is above every number.
#[op(name = "searchsorted.Tensor", out)]
pub fn searchsorted(
    call: Call,
    sorted_sequence: &Tensor,
    input: &Tensor,
    #[default(false)] out_int32: bool,
    #[default(false)] right: bool,
    #[default(None)] side: Option<Side>,
    #[default(None)] sorter: Option<&Tensor>,
) -> Result<Tensor> {
    ensure!(!(right && side == Some(Side::Left)), Argument, "side \"left\" contradicts right");
    let Some((&length, lines)) = sorted_sequence.sizes().split_last() else {
        bail!(Shape, "the sequence {sorted_sequence:?} has no dimension to search along")
    };
    let fits = lines.is_empty() || input.sizes().split_last().is_some_and(|(_, leading)| leading == lines);
    ensure!(fits, Shape, "the sequence {sorted_sequence:?} and {input:?} differ before their last dimensions");
    ensure!(!out_int32 || length < i32::MAX.into(), Argument, "indices into {sorted_sequence:?} do not fit in i32");
    let result = if out_int32 { DType::I32 } else { DType::I64 };
    check::destination(&call, result)?;

    let dtype = common_dtype(&[sorted_sequence, input])?;
    let mut sorted = sorted_sequence.to_dtype(dtype)?;
    if let Some(sorter) = sorter {
        ensure!(sorter.dtype() == DType::I64, DType, "the sorter must be an i64 tensor, but is {sorter:?}");
        ensure!(sorter.sizes() == sorted.sizes(), Shape, "the sorter {sorter:?} does not fit {sorted_sequence:?}");
        sorted = sorted.gather(-1, sorter)?;
    }
    let kernel = Search { right: right || side == Some(Side::Right) };
    let values = input.to_dtype(dtype)?;
    call.primitive(&kernel, [&sorted, &values]).output(input.sizes(), DType::I64)?.no_gradient()?.to_dtype(result)
}

/// `searchsorted` for one number.
#[op(name = "searchsorted.Scalar", out)]
pub fn searchsorted_scalar(
    call: Call,
    sorted_sequence: &Tensor,
    input: Scalar,
    #[default(false)] out_int32: bool,
    #[default(false)] right: bool,
    #[default(None)] side: Option<Side>,
    #[default(None)] sorter: Option<&Tensor>,
) -> Result<Tensor> {
    call.searchsorted(sorted_sequence, &Tensor::number(input)?, out_int32, right, side, sorter)
}

/// For each element, how many of the ascending `boundaries` are below it or, if `right`, not above it.
#[op(name = "bucketize.Tensor", out)]
pub fn bucketize(
    call: Call,
    input: &Tensor,
    boundaries: &Tensor,
    #[default(false)] out_int32: bool,
    #[default(false)] right: bool,
) -> Result<Tensor> {
    check::rank(boundaries, 1, "boundaries")?;
    call.searchsorted(boundaries, input, out_int32, right, None, None)
}

/// `bucketize` for one number.
#[op(name = "bucketize.Scalar")]
pub fn bucketize_scalar(
    call: Call,
    input: Scalar,
    boundaries: &Tensor,
    #[default(false)] out_int32: bool,
    #[default(false)] right: bool,
) -> Result<Tensor> {
    call.bucketize(&Tensor::number(input)?, boundaries, out_int32, right)
}

/// Whether each of `elements` equals one of `test_elements` or, if `invert`, none. `assume_unique` is ignored.
#[op(name = "isin.Tensor_Tensor", out)]
pub fn isin(
    elements: &Tensor,
    test_elements: &Tensor,
    #[default(false)] assume_unique: bool,
    #[default(false)] invert: bool,
) -> Result<Tensor> {
    let (_, dtype) = (assume_unique, common_dtype(&[elements, test_elements])?);
    ensure!(!dtype.is_complex(), DType, "{elements:?} and {test_elements:?} must be real");
    if test_elements.numel() == 0 {
        return ops::full_with(elements.sizes(), invert, DType::Bool);
    }
    let elements = elements.to_dtype(dtype)?;
    let (sorted, _) = test_elements.to_dtype(dtype)?.flatten()?.sort()?;
    // Without the last one, so that what is above them all is compared with that.
    let nearest = sorted.take(&sorted.narrow(0, 0, sorted.numel() - 1)?.searchsorted(&elements)?)?;
    if invert { nearest.ne(&elements) } else { nearest.eq(&elements) }
}

/// Whether each of `elements` equals `test_element` or, if `invert`, does not.
#[op(name = "isin.Tensor_Scalar", out)]
pub fn isin_scalar(
    elements: &Tensor,
    test_element: Scalar,
    #[default(false)] assume_unique: bool,
    #[default(false)] invert: bool,
) -> Result<Tensor> {
    elements.isin_with(&Tensor::number(test_element)?, assume_unique, invert)
}

/// Whether `element` equals one of `test_elements` or, if `invert`, none.
#[op(name = "isin.Scalar_Tensor", out)]
pub fn scalar_isin(
    element: Scalar,
    test_elements: &Tensor,
    #[default(false)] assume_unique: bool,
    #[default(false)] invert: bool,
) -> Result<Tensor> {
    Tensor::number(element)?.isin_with(test_elements, assume_unique, invert)
}
