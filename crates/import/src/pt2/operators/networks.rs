//! The layers of networks, where PyTorch names its own kernels or has other defaults.

use tenon_core::{Dims, Result, ensure};
use tenon_engine::{Tensor, ops};

use super::{Given, Table, give};

macro_rules! padded_convolution {
    ($name:literal, $function:path) => {
        (
            concat!(
                $name,
                ".padding(Tensor input, Tensor weight, Tensor? bias=None, Ints stride=[1], Text padding='valid', \
                 Ints dilation=[1], Int groups=1)"
            ),
            |x| {
                give($function(x.tensor(0), x.tensor(1), x.maybe_tensor(2), x.ints(3), x.mode(4)?, x.ints(5), x.int(6)))
            },
        )
    };
}

macro_rules! max_pool {
    ($name:literal, $function:path) => {
        (
            concat!(
                $name,
                "_with_indices(Tensor input, Ints kernel_size, Ints stride=[], Ints padding=[0], Ints dilation=[1], \
                 Bool ceil_mode=false)"
            ),
            |x| give($function(x.tensor(0), x.ints(1), x.ints(2), x.ints(3), x.ints(4), x.bool(5))),
        )
    };
}

pub(super) const TABLE: Table = &[
    padded_convolution!("conv1d", ops::conv1d_padding_with),
    padded_convolution!("conv2d", ops::conv2d_padding_with),
    padded_convolution!("conv3d", ops::conv3d_padding_with),
    (
        "_native_batch_norm_legit_functional(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, \
         Tensor running_var, Bool training, Float momentum, Float eps)",
        |x| give(batch_norm_on_copies(x)),
    ),
    ("_safe_softmax(Tensor input, Int dim, DType? dtype=None)", |x| {
        let is_masked = x.tensor(0).eq_scalar(f64::NEG_INFINITY)?.all_dim_with(x.int(1), true)?;
        let scores = x.tensor(0).masked_fill(&is_masked, 0)?;
        give(scores.softmax_with(x.int(1), x.maybe_dtype(2))?.masked_fill(&is_masked, 0))
    }),
    ("_weight_norm(Tensor v, Tensor g, Int dim=0)", |x| give(Ok(weight_norm(x)?.0))),
    ("_weight_norm_interface(Tensor v, Tensor g, Int dim=0)", |x| give(weight_norm(x))),
    ("norm_except_dim(Tensor v, Int pow=2, Int dim=0)", |x| give(norm_except(x.tensor(0), x.int(1), x.int(2)))),
    ("_prelu_kernel(Tensor input, Tensor weight)", |x| {
        give(x.tensor(0).gt_scalar(0)?.choose(x.tensor(0), &(x.tensor(0) * x.tensor(1))?))
    }),
    (
        "rrelu(Tensor input, Float lower=0.125, Float upper=0.3333333333333333, Bool training=false, \
         Generator? generator=None)",
        |x| give(rrelu(x.tensor(0), x.float(1), x.float(2), x.bool(3))),
    ),
    (
        "stft(Tensor input, Int n_fft, Int? hop_length=None, Int? win_length=None, Tensor? window=None, \
         Bool normalized=false, Bool? onesided=None, Bool? return_complex=None, Bool? align_to_window=None)",
        |x| give(uncentred_stft(x)),
    ),
];

/// For nodes whose other results nothing uses. A decomposed export has many such.
pub(super) const FIRST_RESULTS: Table = &[
    max_pool!("max_pool1d", ops::max_pool1d_with),
    max_pool!("max_pool2d", ops::max_pool2d_with),
    max_pool!("max_pool3d", ops::max_pool3d_with),
    ("native_layer_norm(Tensor input, Ints normalized_shape, Tensor? weight, Tensor? bias, Float eps)", |x| {
        give(x.tensor(0).layer_norm_with(x.ints(1), x.maybe_tensor(2), x.maybe_tensor(3), x.float(4), false))
    }),
    (
        "_native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, \
         Tensor running_var, Float momentum, Float eps)",
        |x| give(batch_norm(x, false)),
    ),
    (
        "_batch_norm_no_update(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, \
         Tensor? running_var, Float momentum, Float eps)",
        |x| give(batch_norm(x, false)),
    ),
    (
        "_batch_norm_with_update(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, \
         Tensor running_var, Float momentum, Float eps)",
        |x| give(batch_norm(x, true)),
    ),
    (
        "_scaled_dot_product_flash_attention_for_cpu(Tensor query, Tensor key, Tensor value, Float dropout_p=0.0, \
         Bool is_causal=false, Float? scale=None, Tensor? attn_mask=None)",
        |x| give(attend(x, x.maybe_tensor(6))),
    ),
    (
        "_scaled_dot_product_flash_attention(Tensor query, Tensor key, Tensor value, Float dropout_p=0.0, \
         Bool is_causal=false, Float? scale=None, Bool return_debug_mask=false)",
        |x| {
            // This kernel lines a causal mask up with the last key, and the others with the first.
            let is_square = x.tensor(0).size(-2)? == x.tensor(1).size(-2)?;
            ensure!(is_square || !x.bool(4), Shape, "causal flash attention needs as many queries as keys");
            give(attend(x, None))
        },
    ),
    (
        "_scaled_dot_product_efficient_attention(Tensor query, Tensor key, Tensor value, Float dropout_p=0.0, \
         Bool is_causal=false, Float? scale=None, Tensor? attn_bias, Bool compute_log_sumexp)",
        |x| give(attend(x, x.maybe_tensor(6))),
    ),
    ("log_sigmoid_forward(Tensor input)", |x| give(x.tensor(0).log_sigmoid())),
    ("_linalg_det(Tensor a)", |x| give(x.tensor(0).linalg_det())),
];

fn batch_norm(x: &Given<'_>, is_training: bool) -> Result<Tensor> {
    let [weight, bias, mean, variance] = [1, 2, 3, 4].map(|index| x.maybe_tensor(index));
    x.tensor(0).batch_norm(weight, bias, mean, variance, is_training, x.float(5), x.float(6), false)
}

/// Also gives the new running statistics.
fn batch_norm_on_copies(x: &Given<'_>) -> Result<Vec<Tensor>> {
    let mean = x.tensor(3).copied()?;
    let variance = x.tensor(4).copied()?;
    let [weight, bias] = [1, 2].map(|index| x.maybe_tensor(index));
    let (output, batch_mean, batch_rstd) =
        x.tensor(0).native_batch_norm_legit(weight, bias, &mean, &variance, x.bool(5), x.float(6), x.float(7))?;
    Ok(vec![output, batch_mean, batch_rstd, mean, variance])
}

fn attend(x: &Given<'_>, mask: Option<&Tensor>) -> Result<Tensor> {
    let [query, key, value] = [0, 1, 2].map(|index| x.tensor(index));
    let is_grouped = query.size(-3)? != key.size(-3)?;
    query.scaled_dot_product_attention_with(key, value, mask, x.float(3), x.bool(4), x.maybe_float(5), is_grouped)
}

/// Also gives the norms.
fn weight_norm(x: &Given<'_>) -> Result<(Tensor, Tensor)> {
    let norms = norm_except(x.tensor(0), 2, x.int(2))?;
    Ok(((x.tensor(0) * (x.tensor(1) / &norms))?, norms))
}

/// As in PyTorch, -1 excepts no dimension.
fn norm_except(input: &Tensor, power: i64, dim: i64) -> Result<Tensor> {
    if dim == -1 {
        return input.linalg_vector_norm_with(power, None, false, None);
    }
    let rank = input.rank() as i64;
    ensure!((-rank..rank).contains(&dim), Index, "{input:?} has no dimension {dim}");
    // The added dimension keeps the list from being empty, which would mean all of them.
    let others = Dims::from_iter((0..=rank).filter(|&other| other != dim.rem_euclid(rank)));
    input.unsqueeze(-1)?.linalg_vector_norm_with(power, Some(&others), true, None)?.squeeze_dim(-1)
}

fn rrelu(input: &Tensor, lower: f64, upper: f64, is_training: bool) -> Result<Tensor> {
    if !is_training {
        return input.leaky_relu_with((lower + upper) / 2.0);
    }
    let slopes = input.empty_like()?;
    slopes.uniform_with_(lower, upper, None)?;
    input.gt_scalar(0)?.choose(input, &(input * slopes)?)
}

fn uncentred_stft(x: &Given<'_>) -> Result<Tensor> {
    let [hop, window_length] = [2, 3].map(|index| x.maybe_int(index));
    let [is_onesided, is_complex, is_aligned] = [6, 7, 8].map(|index| x.maybe_bool(index));
    let window = x.maybe_tensor(4);
    let unused_padding = tenon_engine::Mode::from_name("constant")?;
    x.tensor(0).stft_with(
        x.int(1),
        hop,
        window_length,
        window,
        false,
        unused_padding,
        x.bool(5),
        is_onesided,
        is_complex,
        is_aligned,
    )
}
