//! The operators that [rewriting](crate::onnx::rewrite) makes.
//!
//! Rules know no shapes. Where those turn out not to suit the one kernel, these do what the file's nodes did.

use tenon_core::broadcast_sizes;
use tenon_engine::internal::{self, Rounding};
use tenon_engine::ops::GeluApproximation;

use super::prelude::*;

pub(super) const TABLES: &[Table] = &[&[
    ("tenon.Attention", attention),
    ("tenon.EncodedLinear", encoded_linear),
    ("tenon.Gelu", |_| action(|x| x.tensor(0)?.gelu())),
    ("tenon.GeluTanh", |_| action(|x| x.tensor(0)?.gelu_with(GeluApproximation::Tanh))),
    ("tenon.LayerNorm", layer_norm),
    ("tenon.Linear", linear),
    ("tenon.Phase", |_| action(phase)),
    ("tenon.RmsNorm", rms_norm),
    ("tenon.Silu", |_| action(|x| x.tensor(0)?.silu())),
    ("tenon.WhereNegative", |_| action(|x| x.tensor(0)?.lt_scalar(0)?.choose(&x.tensor(1)?, &x.tensor(2)?))),
]];

fn linear(_: &Definition<'_>) -> Result<Action> {
    action(|x| {
        let (input, weight, bias) = (x.tensor(0)?, x.tensor(1)?, x.tensor(2)?);
        match weight.rank() == 2 && bias.sizes() == &weight.sizes()[1..] {
            true => ops::linear_with(&input, &weight.t()?, Some(&bias)),
            false => input.matmul(&weight)? + bias,
        }
    })
}

fn encoded_linear(node: &Definition<'_>) -> Result<Action> {
    let rounding = if node.required("may_round")? { Rounding::Allowed } else { Rounding::Never };
    action(move |x| {
        let (input, weight) = (x.tensor(0)?, x.tensor(1)?);
        ensure!(input.dtype().is_float() && input.rank() > 0, DType, "the input must be floats, not {input:?}");
        let rows = input.unsqueeze(0)?.flatten_with(0, -2)?.to_dtype(DType::F32)?;
        let bias = x.maybe_tensor(2)?.map(|bias| bias.to_dtype(DType::F32)).transpose()?;
        let sizes = [&input.sizes()[..input.rank() - 1], &weight.sizes()[..1]].concat();
        internal::encoded_linear(&rows, &weight, bias.as_ref(), rounding)?.view(&sizes)?.to_dtype(input.dtype())
    })
}

/// `atan(imaginary / real)`, or zero where both are.
fn phase(x: &Arguments<'_>) -> Result<Tensor> {
    let (imaginary, real) = (x.tensor(0)?, x.tensor(1)?);
    let is_zero = imaginary.eq_scalar(0)?.logical_and(&real.eq_scalar(0)?)?;
    (imaginary / real.expand(is_zero.sizes())?.masked_fill(&is_zero, 1)?)?.atan()
}

fn layer_norm(_: &Definition<'_>) -> Result<Action> {
    action(|x| {
        let input = x.tensor(0)?;
        let weight = x.tensor(1)?;
        let bias = x.tensor(2)?;
        let epsilon = x.item(3)?;
        match input.sizes().last() == weight.sizes().first() {
            true => input.layer_norm_with(weight.sizes(), Some(&weight), Some(&bias), epsilon, false),
            false => (input.layer_norm_with(&[input.size(-1)?], None, None, epsilon, false)? * weight)? + bias,
        }
    })
}

fn rms_norm(_: &Definition<'_>) -> Result<Action> {
    action(|x| {
        let input = x.tensor(0)?;
        let weight = x.tensor(1)?;
        let epsilon = x.item(2)?;
        match input.sizes().last() == weight.sizes().first() {
            true => input.rms_norm_with(weight.sizes(), Some(&weight), Some(epsilon)),
            false => input.rms_norm_with(&[input.size(-1)?], None, Some(epsilon))? * weight,
        }
    })
}

/// Takes the queries, the transposed keys, the values, a mask, and then the factors of the queries, the keys and the
/// scores, and a divisor of the scores.
fn attention(node: &Definition<'_>) -> Result<Action> {
    let axis: i64 = node.required("axis")?;
    action(move |x| {
        let mut scale = 1.0;
        let query = scaled(x, x.tensor(0)?, 4, &mut scale)?;
        let key = scaled(x, x.tensor(1)?, 5, &mut scale)?;
        let value = x.tensor(2)?;
        let mask = x.maybe_tensor(3)?;
        let of_scores = (number(x.value(6))?, number(x.value(7))?);
        if let (Some(factor), Some(divisor)) = of_scores
            && suits_the_kernel([&query, &key, &value], mask.as_ref(), axis)
        {
            let key = key.mt()?;
            let scale = Some(scale * factor / divisor);
            return query.scaled_dot_product_attention_with(&key, &value, mask.as_ref(), 0.0, false, scale, false);
        }
        let scores = (query.matmul(&key)? * scale)?;
        let scores = x.maybe_tensor(7)?.map_or(Ok(scores.clone()), |divisor| &scores / divisor)?;
        let scores = x.maybe_tensor(6)?.map_or(Ok(scores.clone()), |factor| &scores * factor)?;
        let logits = mask.map_or(Ok(scores.clone()), |mask| &scores + mask)?;
        let probabilities = logits.softmax(axis)?;
        let is_blind = logits.amax_with(&[axis], true)?.eq_scalar(f64::NEG_INFINITY)?;
        probabilities.masked_fill(&is_blind, 0)?.matmul(&value)
    })
}

/// `operand` times the input at `factor`, which goes into `scale` instead if it is a number.
fn scaled(x: &Arguments<'_>, operand: Tensor, factor: usize, scale: &mut f64) -> Result<Tensor> {
    let Some(number) = number(x.value(factor))? else { return operand * x.tensor(factor)? };
    *scale *= number;
    Ok(operand)
}

/// `None` for what may broadcast or is not at hand. What is absent counts as one.
fn number(value: &Value) -> Result<Option<f64>> {
    Ok(match value {
        Value::Absent => Some(1.0),
        Value::Literal(_) if matches!(value.sizes()?, [] | [1]) => Some(value.elements()?[0]),
        _ => None,
    })
}

fn suits_the_kernel(operands @ [query, key, _]: [&Tensor; 3], mask: Option<&Tensor>, axis: i64) -> bool {
    let rank = query.rank();
    if rank < 2 || operands.iter().any(|operand| operand.rank() != rank) || (axis != -1 && axis != rank as i64 - 1) {
        return false;
    }
    let scores = [&query.sizes()[..rank - 1], &key.sizes()[rank - 1..]].concat();
    mask.is_none_or(|mask| broadcast_sizes(mask.sizes(), &scores).is_ok_and(|sizes| sizes[..] == scores))
}
