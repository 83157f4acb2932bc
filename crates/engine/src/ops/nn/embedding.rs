//! Looking up rows of a table.

use tenon_cpu::bag::{EmbeddingBag, Pooling};

use crate::ops::prelude::*;

// Places among the inputs of `EmbeddingBag`.
const TABLE: usize = 0;
const INDICES: usize = 1;
const FACTORS: usize = 3;

/// How the embeddings in a bag are combined.
#[mode(numbered)]
pub enum BagMode {
    /// Their sum, perhaps weighted.
    Sum,
    /// Their mean.
    Mean,
    /// Their elementwise maximum.
    Max,
}

fn check_indices(indices: &Tensor, name: &str) -> Result<()> {
    ensure!(matches!(indices.dtype(), DType::I32 | DType::I64), DType, "{name} must be i32 or i64, not {indices:?}");
    Ok(())
}

/// The rows of the matrix `weight` at `indices`, of any shape. The row `padding_idx` gets no gradient, and with
/// `scale_grad_by_freq` a row's gradient is divided by how often it was looked up.
#[op]
pub fn embedding(
    call: Call,
    weight: &Tensor,
    indices: &Tensor,
    #[default(-1)] padding_idx: i64,
    #[default(false)] scale_grad_by_freq: bool,
    #[default(false)] sparse: bool,
) -> Result<Tensor> {
    let _ = sparse;
    check::rank(weight, 2, "weight")?;
    check_indices(indices, "indices")?;
    let sizes = [indices.sizes(), &weight.sizes()[1..]].concat();
    let rows = call.composed([weight, indices], || weight.index_select(0, &indices.flatten()?)?.reshape(&sizes))?;
    rows.gradient(Keep::input(1), move |b, _| {
        let indices = b.input(1)?;
        b.grad.embedding_dense_backward(&indices, b.sizes(0)[0], padding_idx, scale_grad_by_freq)
    })
}

/// The gradient of `embedding` for a table of `num_weights` rows.
#[op]
pub fn embedding_dense_backward(
    grad_output: &Tensor,
    indices: &Tensor,
    num_weights: i64,
    padding_idx: i64,
    scale_grad_by_freq: bool,
) -> Result<Tensor> {
    check_indices(indices, "indices")?;
    let indices = indices.flatten()?;
    let width = grad_output.size(-1)?;
    let working = if scale_grad_by_freq { grad_output.dtype().widened() } else { grad_output.dtype() };
    let mut rows = grad_output.to_dtype(working)?.reshape(&[indices.numel(), width])?;
    if scale_grad_by_freq {
        let ones = ops::ones_with(&[indices.numel(), 1], DType::I64)?;
        let counts = ops::zeros_with(&[num_weights, 1], DType::I64)?.index_add(0, &indices, &ones)?;
        rows = (rows / counts.index_select(0, &indices))?;
    }
    let table = ops::zeros_with(&[num_weights, width], working)?;
    table.index_add_(0, &indices, &rows)?;
    if (0..num_weights).contains(&padding_idx) {
        table.select(0, padding_idx)?.zero_()?;
    }
    table.to_dtype(grad_output.dtype())
}

/// Combines the rows of `weight` in each bag. A bag is the `indices` from one of `offsets` to the next; with
/// `include_last_offset` the last offset is the number of indices. The other results are PyTorch's bookkeeping.
#[op(returns(output, offset2bag, bag_size, max_indices))]
pub fn embedding_bag(
    call: Call,
    weight: &Tensor,
    indices: &Tensor,
    offsets: &Tensor,
    #[default(false)] scale_grad_by_freq: bool,
    #[default(BagMode::Sum)] mode: BagMode,
    #[default(false)] sparse: bool,
    #[default(None)] per_sample_weights: Option<&Tensor>,
    #[default(false)] include_last_offset: bool,
) -> Result<(Tensor, Tensor, Tensor, Tensor)> {
    call.embedding_bag_padded(
        weight,
        indices,
        offsets,
        scale_grad_by_freq,
        mode,
        sparse,
        per_sample_weights,
        include_last_offset,
        None,
    )
}

/// `embedding_bag` that leaves the row `padding_idx` out of every bag.
#[op(name = "embedding_bag.padding_idx", returns(output, offset2bag, bag_size, max_indices))]
pub fn embedding_bag_padded(
    call: Call,
    weight: &Tensor,
    indices: &Tensor,
    offsets: &Tensor,
    scale_grad_by_freq: bool,
    mode: BagMode,
    sparse: bool,
    per_sample_weights: Option<&Tensor>,
    include_last_offset: bool,
    padding_idx: Option<i64>,
) -> Result<(Tensor, Tensor, Tensor, Tensor)> {
    let padding = padding_idx.map(|index| check::position(index, weight.size(0)? as usize, "padding_idx"));
    let (output, owners, sizes, sources) = call.native_embedding_bag(
        weight,
        indices,
        offsets,
        scale_grad_by_freq,
        mode,
        sparse,
        per_sample_weights,
        include_last_offset,
        padding.transpose()?.map_or(-1, |row| row as i64),
    )?;
    if mode != BagMode::Sum || weight.requires_grad() {
        return Ok((output, owners, sizes, sources));
    }
    let unused = || ops::zeros_with(offsets.sizes(), sizes.dtype());
    Ok((output, owners, unused()?, unused()?))
}

/// `embedding_bag` with a `padding_idx` that is negative if there is none.
#[op(name = "_embedding_bag", returns(output, offset2bag, bag_size, max_indices))]
pub fn native_embedding_bag(
    call: Call,
    weight: &Tensor,
    indices: &Tensor,
    offsets: &Tensor,
    #[default(false)] scale_grad_by_freq: bool,
    #[default(BagMode::Sum)] mode: BagMode,
    #[default(false)] sparse: bool,
    #[default(None)] per_sample_weights: Option<&Tensor>,
    #[default(false)] include_last_offset: bool,
    #[default(-1)] padding_idx: i64,
) -> Result<(Tensor, Tensor, Tensor, Tensor)> {
    let _ = sparse;
    check::rank(weight, 2, "weight")?;
    check::float(weight, "weight")?;
    for (list, name) in [(indices, "indices"), (offsets, "offsets")] {
        check_indices(list, name)?;
        check::rank(list, 1, name)?;
    }
    if let Some(factors) = per_sample_weights {
        ensure!(mode == BagMode::Sum, Argument, "per_sample_weights need the mode Sum, not {mode:?}");
        check::same_dtype(weight, factors)?;
        ensure!(factors.sizes() == indices.sizes(), Shape, "{factors:?} must have a weight for each of {indices:?}");
    }
    let bags = offsets.numel() - i64::from(include_last_offset);
    let width = weight.sizes()[1];
    ensure!(bags >= 0, Shape, "include_last_offset needs at least one offset");
    let index_dtype = indices.dtype().promote(offsets.dtype())?;
    let (indices, offsets) = (indices.to_dtype(DType::I64)?, offsets.to_dtype(DType::I64)?);

    let (pooling, source_width) = match mode {
        BagMode::Sum => (Pooling::Sum, 0),
        BagMode::Mean => (Pooling::Mean, 0),
        BagMode::Max => (Pooling::Max, width),
    };
    let kernel = EmbeddingBag { pooling, padding: (padding_idx >= 0).then_some(padding_idx) };
    let pooled = call
        .primitive(&kernel, [Some(weight), Some(&indices), Some(&offsets), per_sample_weights])
        .widened_on_gpu()
        .outputs([
            (&[bags, width], weight.dtype()),
            (indices.sizes(), DType::I64),
            (&[bags], DType::I64),
            (&[bags, source_width], DType::I64),
        ])?;
    let keep = Keep::OTHERS | Keep::output(1) | Keep::output(2) | Keep::output(3);
    let (output, owners, sizes, sources): (Tensor, Tensor, Tensor, Tensor) =
        pooled.gradient(keep, move |b, input| bag_gradient(b, input, mode, padding_idx, scale_grad_by_freq))?;

    // What PyTorch has no need of, it leaves zero or empty.
    let is_plain_sum = mode == BagMode::Sum && padding_idx < 0 && weight.dtype() != DType::F64;
    let owners = if is_plain_sum { owners.narrow(0, 0, 0)? } else { owners };
    let sizes = if mode == BagMode::Sum { sizes.zeros_like()? } else { sizes };
    let sources = if mode == BagMode::Max { sources } else { sizes.copied()? };
    Ok((output, owners.to_dtype(index_dtype)?, sizes.to_dtype(index_dtype)?, sources.to_dtype(index_dtype)?))
}

/// The gradient of the table, or else that of the weights of the indices.
fn bag_gradient(b: &Backward<'_>, input: usize, mode: BagMode, padding: i64, by_frequency: bool) -> Result<Tensor> {
    let indices = b.input(INDICES)?;
    let sizes = b.output(2)?.unsqueeze(1)?;
    if indices.numel() == 0 || b.grad.numel() == 0 {
        return ops::zeros_with(b.sizes(input), b.dtype(input));
    }
    if mode == BagMode::Max {
        let grad = b.grad.masked_fill(&sizes.eq_scalar(0)?, 0)?;
        return ops::zeros_with(b.sizes(TABLE), grad.dtype())?.scatter_add(0, &b.output(3)?, &grad);
    }
    let grad = if mode == BagMode::Mean { (b.grad / sizes.clamp_min(1))? } else { b.grad.clone() };
    let mut rows = grad.index_select(0, &b.output(1)?)?;
    if input == FACTORS {
        let products = (rows * b.input(TABLE)?.index_select(0, &indices))?.sum_dims(Some(&[1]))?;
        return products.masked_fill(&indices.eq_scalar(padding)?, 0);
    }
    if let Some(factors) = b.optional_input(FACTORS)? {
        rows = (rows * factors.unsqueeze(1))?;
    }
    rows.embedding_dense_backward(&indices, b.sizes(TABLE)[0], padding, by_frequency)
}
