//! Scaled dot-product attention.

use tenon_core::{Device, Kernel};
use tenon_cpu::attention::{Attention, AttentionBackward, Scoring};
use tenon_narrow::{HalfAttention, HalfAttentionBackward};

use super::dropout::check_probability;
use super::loss::narrowed;
use crate::ops::prelude::*;

/// Queries, keys and values as `[.., heads, length, depth]`, with one batch shape and one dtype. The keys
/// and values have one number of heads, which divides the queries'. The mask has the shape of the scores.
struct Operands {
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Option<Tensor>,
}

fn heads(operand: &Tensor) -> i64 {
    operand.sizes()[operand.rank() - 3]
}

/// `operand` with each head repeated, so that there are `count`.
fn repeat_heads(operand: &Tensor, count: i64) -> Result<Tensor> {
    if heads(operand) == count {
        return Ok(operand.clone());
    }
    let mut sizes = Dims::from_slice(operand.sizes());
    sizes.insert(operand.rank() - 2, count / heads(operand));
    operand.unsqueeze(-3)?.expand(&sizes)?.flatten_with(-4, -3)
}

impl Operands {
    fn new(given @ [query, key, value]: [&Tensor; 3], mask: Option<&Tensor>, is_grouped: bool) -> Result<Operands> {
        check::float(query, "the query")?;
        for operand in given {
            check::same_dtype(query, operand)?;
            ensure!(operand.rank() >= 2, Shape, "the query, key and value must be matrices, but one is {operand:?}");
        }
        ensure!(query.size(-1)? == key.size(-1)?, Shape, "the query {query:?} and the key {key:?} differ in depth");
        ensure!(key.size(-2)? == value.size(-2)?, Shape, "the key {key:?} and the value {value:?} differ in length");

        // Grouped heads take no part in broadcasting.
        let own = if is_grouped { 3 } else { 2 };
        let working = if query.device() == Device::Cpu { query.dtype() } else { query.dtype().widened() };
        let mut batch = Dims::from_elem(1, 3 - own);
        for operand in given {
            ensure!(operand.rank() >= own, Shape, "{operand:?} has no heads to group");
            batch = broadcast_sizes(&batch, &operand.sizes()[..operand.rank() - own])?;
        }
        let stretch = |operand: &Tensor| {
            let sizes: Dims = batch.iter().chain(&operand.sizes()[operand.rank() - own..]).copied().collect();
            let operand = operand.to_dtype(working)?;
            if operand.sizes() == &*sizes { Ok(operand) } else { operand.expand(&sizes) }
        };
        let (query, mut key, mut value) = (stretch(query)?, stretch(key)?, stretch(value)?);
        for shared in [&key, &value] {
            let divides = heads(shared) == heads(&query) || heads(&query).checked_rem(heads(shared)) == Some(0);
            ensure!(divides, Shape, "the heads of {shared:?} do not divide the {} of the query", heads(&query));
        }
        if heads(&key) != heads(&value) {
            (key, value) = (repeat_heads(&key, heads(&query))?, repeat_heads(&value, heads(&query))?);
        }
        let mask = mask.map(|mask| Self::fit_mask(mask, &query, key.size(-2)?)).transpose()?;
        Ok(Operands { query, key, value, mask })
    }

    /// Makes a mask's rows contiguous before it is broadcast, so that no copy is larger than the mask itself.
    fn fit_mask(mask: &Tensor, query: &Tensor, keys: i64) -> Result<Tensor> {
        let is_bool = mask.dtype() == DType::Bool;
        let fits = is_bool || mask.dtype() == query.dtype() || mask.dtype().widened() == DType::F32;
        ensure!(fits, DType, "the mask must be bool, f32 or of the query's dtype, not {mask:?}");
        let with_keys = |sizes: &[i64]| [&sizes[..sizes.len().saturating_sub(1)], &[keys]].concat();
        let dtype = if is_bool || query.dtype().is_half() { mask.dtype() } else { query.dtype() };
        let mut mask = mask.to_dtype(dtype)?.expand(&with_keys(mask.sizes()))?;
        if mask.strides().last() != Some(&1) {
            mask = mask.contiguous()?;
        }
        mask.expand(&with_keys(query.sizes()))
    }

    fn kept(b: &Backward<'_>) -> Result<Operands> {
        const MASK: usize = 3;
        let [query, key, value] = b.inputs()?;
        Ok(Operands { query, key, value, mask: b.optional_input(MASK)? })
    }

    /// For the formulas that hold all the scores.
    fn widened(&self) -> Result<Operands> {
        let widen = |operand: &Tensor| operand.to_dtype(operand.dtype().widened());
        Ok(Operands {
            query: widen(&self.query)?,
            key: widen(&self.key)?,
            value: widen(&self.value)?,
            mask: self.mask.clone(),
        })
    }

    fn tensors(&self) -> [Option<&Tensor>; 4] {
        [Some(&self.query), Some(&self.key), Some(&self.value), self.mask.as_ref()]
    }

    /// The keys or the values, with a head for each of the queries'.
    fn ungrouped(&self, shared: &Tensor) -> Result<Tensor> {
        repeat_heads(shared, heads(&self.query))
    }

    /// The whole matrix of probabilities, in which a query that sees no key has zeros.
    fn probabilities(&self, scoring: Scoring) -> Result<Tensor> {
        let mut scores = (&self.query * scoring.scale)?.matmul(&self.ungrouped(&self.key)?.mt()?)?;
        if scores.numel() == 0 {
            return Ok(scores);
        }
        let never = ops::scalar_tensor_with(f64::NEG_INFINITY, scores.options())?;
        if let Some(mask) = &self.mask {
            scores = if mask.dtype() == DType::Bool { mask.choose(&scores, &never) } else { scores + mask }?;
        }
        if scoring.causal {
            let allowed = ops::ones_with(&scores.sizes()[scores.rank() - 2..], DType::Bool)?.tril()?;
            scores = allowed.choose(&scores, &never)?;
        }
        let is_blind = no_grad(|| scores.amax_with(&[-1], true)?.eq(&never))?;
        scores.masked_fill(&is_blind, 0)?.softmax(-1)?.masked_fill(&is_blind, 0)
    }

    fn attend_in_tiles(&self, call: Call, scoring: Scoring) -> Result<Tensor> {
        let group = heads(&self.query) / heads(&self.key);
        if group > 1 && self.query.size(-2)? == 1 && !scoring.causal {
            // In decoding, a group's single queries make one block, which reads the keys once for them all.
            let stacked = |rows: &Tensor| rows.squeeze_dim(-2)?.unflatten(-2, &[-1, group]);
            let query = stacked(&self.query)?;
            let mask = self.mask.as_ref().map(stacked).transpose()?;
            let operands = Operands { query, key: self.key.clone(), value: self.value.clone(), mask };
            return operands.attend_in_tiles(call, scoring)?.flatten_with(-3, -2)?.unsqueeze(-2);
        }
        let rank = self.query.rank();
        let dtype = self.query.dtype();
        let strides = self.query.strides();
        let (mut sizes, mut per_query) = (Dims::from_slice(self.query.sizes()), Dims::from_slice(self.query.sizes()));
        (sizes[rank - 1], per_query[rank - 1]) = (self.value.sizes()[rank - 1], 2);
        // Heads that were split off one projection are joined again next, which is then a view.
        let interleaved = heads(&self.query) > 1 && strides[rank - 3] < strides[rank - 2];
        let by_heads = move |result: Tensor| if interleaved { result.transpose(-3, -2) } else { Ok(result) };
        if interleaved {
            sizes.swap(rank - 3, rank - 2);
        }
        let kernel = Attention { scoring, interleaved };
        let kernel: &dyn Kernel = if dtype.is_half() { &HalfAttention(kernel) } else { &kernel };
        let shapes = [(&sizes[..], dtype), (&per_query, dtype.widened())];
        let results = call.primitive(kernel, self.tensors()).strided().outputs(shapes)?;
        let (output, _): (Tensor, Tensor) =
            results.constant([1]).gradients(Keep::INPUTS | Keep::OUTPUTS, move |b| {
                let operands = Operands::kept(b)?;
                let grad = by_heads(b.grad.clone())?;
                let result = by_heads(b.output(0)?)?;
                let alignment = |grad: &Tensor| (grad * &result)?.sum_dims_with(Some(&[-1]), true, None);
                if b.is_recorded() || b.needs(3) {
                    let grad = grad.to_dtype(dtype.widened())?;
                    return operands.widened()?.composed_gradients(&grad, &alignment(&grad)?, scoring);
                }
                let kernel = AttentionBackward(scoring);
                let (kernel, last): (&dyn Kernel, _) = match dtype.is_half() {
                    true => (&HalfAttentionBackward(kernel), result.clone()),
                    false => (&kernel, alignment(&grad)?.contiguous()?),
                };
                let known = [grad, b.output(1)?, last];
                let inputs = operands.tensors().into_iter().chain(known.iter().map(Some));
                let shapes = [0, 1, 2].map(|input| (b.sizes(input), dtype));
                let grads: (Tensor, Tensor, Tensor) = Call::named("attention_backward")
                    .primitive(kernel, inputs)
                    .strided()
                    .outputs(shapes)?
                    .no_gradient()?;
                Ok(vec![Some(grads.0), Some(grads.1), Some(grads.2)])
            })?;
        by_heads(output)
    }

    /// The gradients of all four operands, from the whole matrix of probabilities. `alignment` is each query's dot
    /// product of its result and `grad`.
    fn composed_gradients(&self, grad: &Tensor, alignment: &Tensor, scoring: Scoring) -> Result<Vec<Option<Tensor>>> {
        let regrouped = |grad: Tensor| {
            let mut sizes = Dims::from_slice(grad.sizes());
            sizes[grad.rank() - 3] /= heads(&self.key);
            sizes.insert(grad.rank() - 3, heads(&self.key));
            grad.reshape(&sizes)?.sum_dims(Some(&[-3]))
        };
        let probabilities = self.probabilities(scoring)?;
        let by_scores = (&probabilities * (grad.matmul(&self.ungrouped(&self.value)?.mt()?)? - alignment))?;
        let by_query = (by_scores.matmul(&self.ungrouped(&self.key)?)? * scoring.scale)?;
        let by_key = (regrouped(by_scores.mt()?.matmul(&self.query)?)? * scoring.scale)?;
        let by_value = regrouped(probabilities.mt()?.matmul(grad)?)?;
        Ok([by_query, by_key, by_value, by_scores].map(Some).into())
    }
}

/// `softmax(query × keyᵀ * scale + attn_mask) × value` for `[.., heads, length, depth]`; `scale` is by default
/// `1 / sqrt(depth)`. A bool mask is true where a query may look. `enable_gqa` lets consecutive query heads share a
/// key head. The scores are held whole only for dropout, a mask's gradient and second derivatives.
#[op(impure)]
pub fn scaled_dot_product_attention(
    call: Call,
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
    #[default(None)] attn_mask: Option<&Tensor>,
    #[default(0.0)] dropout_p: f64,
    #[default(false)] is_causal: bool,
    #[default(None)] scale: Option<f64>,
    #[default(false)] enable_gqa: bool,
) -> Result<Tensor> {
    check_probability(dropout_p)?;
    let operands = Operands::new([query, key, value], attn_mask, enable_gqa)?;
    let scoring = Scoring { scale: scale.unwrap_or((query.size(-1)? as f64).sqrt().recip()), causal: is_causal };
    let output = match dropout_p == 0.0 && operands.tensors().iter().flatten().all(|operand| operand.numel() > 0) {
        true => operands.attend_in_tiles(call, scoring)?,
        false => {
            let operands = operands.widened()?;
            operands.probabilities(scoring)?.dropout(dropout_p, true)?.matmul(&operands.ungrouped(&operands.value)?)?
        }
    };
    let has_heads = [query, key, value].iter().any(|operand| operand.rank() > 2);
    narrowed(if has_heads { Ok(output) } else { output.squeeze_dim(0) }, query)
}
