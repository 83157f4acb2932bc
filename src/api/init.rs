//! Initial weights, by PyTorch's formulas. A weight is [outputs, inputs, ..window], and is written without recording.
//! Where the generator is NULL, the process-wide one is used.

use tenon_nn::init::{self, Fan};

use super::prelude::*;

fn fan(is_out: bool) -> Fan {
    if is_out { Fan::Out } else { Fan::In }
}

/// The gain that suits "linear", "sigmoid", "tanh", "relu", "selu", or "leaky_relu" with its `slope`.
///
/// Usual values: slope = 0.01.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_init_gain(activation: *const c_char, slope: f64, result: *mut f64) -> tn_status {
    barrier("init_gain", &mut || {
        let activation = decode::text(activation, "activation")?.required("activation")?;
        Place::new(result, "result")?.write(init::gain(activation, slope)?)
    })
}

/// Fills `weight` uniformly, with the deviation `gain * sqrt(2 / (fan_in + fan_out))`.
///
/// It may take long.
/// Usual values: gain = 1.0, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_xavier_uniform(weight: tn_tensor, gain: f64, maybe_generator: tn_generator) -> tn_status {
    barrier("init_xavier_uniform", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::xavier_uniform(&handle::get(weight, "weight")?, gain, generator.as_ref())
    })
}

/// Fills `weight` normally, with the deviation `gain * sqrt(2 / (fan_in + fan_out))`.
///
/// It may take long.
/// Usual values: gain = 1.0, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_xavier_normal(weight: tn_tensor, gain: f64, maybe_generator: tn_generator) -> tn_status {
    barrier("init_xavier_normal", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::xavier_normal(&handle::get(weight, "weight")?, gain, generator.as_ref())
    })
}

/// Fills `weight` with `gain` times orthonormal rows, or columns if those are fewer.
///
/// It may take long.
/// Usual values: gain = 1.0, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_orthogonal(weight: tn_tensor, gain: f64, maybe_generator: tn_generator) -> tn_status {
    barrier("init_orthogonal", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::orthogonal(&handle::get(weight, "weight")?, gain, generator.as_ref())
    })
}

/// Fills `weight` uniformly, with the deviation `gain / sqrt(fan)`. The fan counts inputs, or with `fan_out` outputs.
///
/// It may take long.
/// Usual values: gain = 1.4142135623730951, fan_out = false, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_kaiming_uniform(
    weight: tn_tensor,
    gain: f64,
    fan_out: bool,
    maybe_generator: tn_generator,
) -> tn_status {
    barrier("init_kaiming_uniform", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::kaiming_uniform(&handle::get(weight, "weight")?, gain, fan(fan_out), generator.as_ref())
    })
}

/// Fills `weight` normally, with the deviation `gain / sqrt(fan)`. The fan counts inputs, or with `fan_out` outputs.
///
/// It may take long.
/// Usual values: gain = 1.4142135623730951, fan_out = false, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_kaiming_normal(
    weight: tn_tensor,
    gain: f64,
    fan_out: bool,
    maybe_generator: tn_generator,
) -> tn_status {
    barrier("init_kaiming_normal", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::kaiming_normal(&handle::get(weight, "weight")?, gain, fan(fan_out), generator.as_ref())
    })
}

/// Fills `weight` normally, but only with values from `low` to `high`.
///
/// It may take long.
/// Usual values: mean = 0.0, deviation = 1.0, low = -2.0, high = 2.0, maybe_generator = None.
#[unsafe(no_mangle)]
pub extern "C" fn tn_init_truncated_normal(
    weight: tn_tensor,
    mean: f64,
    deviation: f64,
    low: f64,
    high: f64,
    maybe_generator: tn_generator,
) -> tn_status {
    barrier("init_truncated_normal", &mut || {
        let generator = decode::generator(maybe_generator, "generator")?;
        init::truncated_normal(&handle::get(weight, "weight")?, mean, deviation, low, high, generator.as_ref())
    })
}
