//! Multi-head attention.

use tenon_core::{DType, Result, ensure};
use tenon_engine::{Options, Tensor, ops};

use super::{Arguments, Layer, Parts, check_probability};

/// A mask as what it adds to the scores. As in PyTorch's layer, true keeps a position out.
fn additive(mask: &Tensor, like: &Tensor) -> Result<Tensor> {
    if mask.dtype() != DType::Bool {
        return Ok(mask.clone());
    }
    ops::zeros_with(mask.sizes(), like.options())?.masked_fill(mask, f64::NEG_INFINITY)
}

/// The masks among `arguments`, as one that broadcasts to `[batch, heads, queries, keys]`.
fn combined_mask(arguments: &Arguments<'_>, heads: i64) -> Result<Option<Tensor>> {
    let by_pair = arguments
        .other(2)
        .map(|mask| if mask.rank() == 3 { mask.unflatten(0, &[-1, heads]) } else { Ok(mask.clone()) });
    let by_key = arguments.other(3).map(|mask| mask.unsqueeze(1)?.unsqueeze(1));
    let masks = [by_pair, by_key].into_iter().flatten().map(|mask| additive(&mask?, arguments.input));
    masks.reduce(|sum, mask| sum? + mask).transpose()
}

impl Layer {
    /// Takes a query, a key, a value, an attention mask and a key padding mask, and gives the output.
    ///
    /// The key is by default the query, and the value the key. In a bool mask true keeps a position out; a float one
    /// is added to the scores. With `causal`, no query sees a later key.
    pub fn multihead_attention(
        width: i64,
        heads: i64,
        dropout: f64,
        bias: bool,
        batch_first: bool,
        causal: bool,
        options: impl Into<Options>,
    ) -> Result<Layer> {
        ensure!(
            width > 0 && heads > 0 && width % heads == 0,
            Argument,
            "{heads} heads do not divide the width {width}"
        );
        check_probability(dropout)?;
        let mut parts = Parts::new(format!("MultiheadAttention({width}, heads={heads})"), options);
        let rows = width.saturating_mul(3);
        // Xavier's bound, √(6 / (width + rows)).
        let in_weight = parts.uniform("in_proj_weight", &[rows, width], width as f64 / 1.5)?;
        let in_bias = bias.then(|| parts.constant("in_proj_bias", &[rows], 0.0)).transpose()?;
        let out_weight = parts.uniform("out_proj.weight", &[width, width], width as f64)?;
        let out_bias = bias.then(|| parts.constant("out_proj.bias", &[width], 0.0)).transpose()?;
        let (split, merge) = if batch_first { ([0, 2, 1, 3], [0, 2, 1, 3]) } else { ([1, 2, 0, 3], [2, 0, 1, 3]) };

        Ok(parts.finish(5, move |arguments| {
            let (in_weight, out_weight) = (&arguments[in_weight], &arguments[out_weight]);
            let (in_bias, out_bias) = (arguments.optional(in_bias), arguments.optional(out_bias));
            let key = arguments.other(0).unwrap_or(arguments.input);
            let sources = [arguments.input, key, arguments.other(1).unwrap_or(key)];
            ensure!(
                sources.iter().all(|x| x.rank() == 3),
                Shape,
                "{sources:?} each need a sequence, a batch and a width"
            );
            let projected = if sources.iter().all(|source| source.is_same(key)) {
                key.linear_with(in_weight, in_bias)?.chunk_with(3, -1)?
            } else {
                let weights = in_weight.chunk(3)?;
                let biases = in_bias.map(|bias| bias.chunk(3)).transpose()?;
                let project =
                    |part: usize| sources[part].linear_with(&weights[part], biases.as_ref().map(|all| &all[part]));
                (0..3).map(project).collect::<Result<_>>()?
            };
            let by_head = |part: usize| projected[part].unflatten(-1, &[heads, width / heads])?.permute(&split);
            let (query, key, value) = (by_head(0)?, by_head(1)?, by_head(2)?);
            let mut mask = combined_mask(arguments, heads)?;
            if causal && let Some(given) = &mask {
                let flags = query.options().with_dtype(DType::Bool);
                let future = ops::ones_with(&[query.size(2)?, key.size(2)?], flags)?.triu_with(1)?;
                mask = Some((given + additive(&future, &query))?);
            }
            let p = if arguments.is_training { dropout } else { 0.0 };
            let causal = causal && mask.is_none();
            let mixed = query.scaled_dot_product_attention_with(&key, &value, mask.as_ref(), p, causal, None, false)?;
            Ok(vec![mixed.permute(&merge)?.flatten_with(2, 3)?.linear_with(out_weight, out_bias)?])
        }))
    }
}
