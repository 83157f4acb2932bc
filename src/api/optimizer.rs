//! Optimizers, by PyTorch's formulas. Each trains the tensors of a map, and skips one that has no gradient.

use tenon_nn::Optimizer;

use super::prelude::*;

/// Stochastic gradient descent.
///
/// Usual values: momentum = 0.0, weight_decay = 0.0, nesterov = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_sgd(
    parameters: tn_tensor_map,
    rate: f64,
    momentum: f64,
    weight_decay: f64,
    nesterov: bool,
    result: *mut tn_optimizer,
) -> tn_status {
    barrier("optimizer_sgd", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.create(Optimizer::sgd(&parameters, rate, momentum, weight_decay, nesterov)?)
    })
}

/// Adam, with the weight decay added to the gradient.
///
/// Usual values: rate = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = 0.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_adam(
    parameters: tn_tensor_map,
    rate: f64,
    beta1: f64,
    beta2: f64,
    eps: f64,
    weight_decay: f64,
    result: *mut tn_optimizer,
) -> tn_status {
    barrier("optimizer_adam", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.create(Optimizer::adam(&parameters, rate, beta1, beta2, eps, weight_decay)?)
    })
}

/// Adam, with the weight decay applied to the parameters.
///
/// Usual values: rate = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = 0.01.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_adamw(
    parameters: tn_tensor_map,
    rate: f64,
    beta1: f64,
    beta2: f64,
    eps: f64,
    weight_decay: f64,
    result: *mut tn_optimizer,
) -> tn_status {
    barrier("optimizer_adamw", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.create(Optimizer::adamw(&parameters, rate, beta1, beta2, eps, weight_decay)?)
    })
}

/// RMSprop.
///
/// Usual values: rate = 0.01, alpha = 0.99, eps = 1e-8, weight_decay = 0.0, momentum = 0.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_rmsprop(
    parameters: tn_tensor_map,
    rate: f64,
    alpha: f64,
    eps: f64,
    weight_decay: f64,
    momentum: f64,
    result: *mut tn_optimizer,
) -> tn_status {
    barrier("optimizer_rmsprop", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.create(Optimizer::rmsprop(&parameters, rate, alpha, eps, weight_decay, momentum)?)
    })
}

/// Updates the parameters in place, and advances the schedule.
///
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_step(optimizer: tn_optimizer) -> tn_status {
    barrier("optimizer_step", &mut || handle::get(optimizer, "optimizer")?.step())
}

/// Clears the parameters' gradients, which frees them.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_zero_grad(optimizer: tn_optimizer) -> tn_status {
    barrier("optimizer_zero_grad", &mut || handle::get(optimizer, "optimizer")?.zero_grad())
}

/// The rate of the next step, in group 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_learning_rate(optimizer: tn_optimizer, result: *mut f64) -> tn_status {
    barrier("optimizer_learning_rate", &mut || {
        Place::new(result, "result")?.write(handle::get(optimizer, "optimizer")?.learning_rate())
    })
}

/// Sets the rate that the schedule starts from, in group 0.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_set_learning_rate(optimizer: tn_optimizer, rate: f64) -> tn_status {
    barrier("optimizer_set_learning_rate", &mut || handle::get(optimizer, "optimizer")?.set_learning_rate(rate))
}

/// Adds parameters with a rate and a weight decay of their own, and gives the number of their group. The first parameters
/// are group 0. All groups share the method and the schedule.
///
/// Usual values: weight_decay = 0.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_add_group(
    optimizer: tn_optimizer,
    parameters: tn_tensor_map,
    rate: f64,
    weight_decay: f64,
    group: *mut i64,
) -> tn_status {
    barrier("optimizer_add_group", &mut || {
        let group = Place::new(group, "group")?;
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        group.write(handle::get(optimizer, "optimizer")?.add_group(&parameters, rate, weight_decay)?)
    })
}

/// The rate of a group in the next step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_group_rate(optimizer: tn_optimizer, group: i64, result: *mut f64) -> tn_status {
    barrier("optimizer_group_rate", &mut || {
        Place::new(result, "result")?.write(handle::get(optimizer, "optimizer")?.group_rate(group)?)
    })
}

/// Sets the rate that the schedule starts from, in a group.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_set_group_rate(optimizer: tn_optimizer, group: i64, rate: f64) -> tn_status {
    barrier("optimizer_set_group_rate", &mut || handle::get(optimizer, "optimizer")?.set_group_rate(group, rate))
}

/// Makes the rate rise in a line over the first `steps` steps. A decay starts after them.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_set_warm_up(optimizer: tn_optimizer, steps: i64) -> tn_status {
    barrier("optimizer_set_warm_up", &mut || handle::get(optimizer, "optimizer")?.set_warm_up(steps))
}

/// Multiplies the rate by `factor` after every `period` steps.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_set_step_decay(optimizer: tn_optimizer, period: i64, factor: f64) -> tn_status {
    barrier("optimizer_set_step_decay", &mut || handle::get(optimizer, "optimizer")?.set_step_decay(period, factor))
}

/// Lowers the rate to `floor` along half a cosine over `steps` steps, and leaves it there.
///
/// Usual values: floor = 0.0.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_set_cosine_decay(optimizer: tn_optimizer, steps: i64, floor: f64) -> tn_status {
    barrier("optimizer_set_cosine_decay", &mut || handle::get(optimizer, "optimizer")?.set_cosine_decay(steps, floor))
}

/// Adds copies of the step counts, the base rates and the moments to `map`, with `prefix` before their names.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_save(
    optimizer: tn_optimizer,
    map: tn_tensor_map,
    prefix: *const c_char,
) -> tn_status {
    barrier("optimizer_save", &mut || {
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        handle::get(map, "map")?.extend(|added| handle::get(optimizer, "optimizer")?.save(added, prefix))
    })
}

/// Restores what `tn_optimizer_save` saved, or else nothing. The method and the schedule are this optimizer's own.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_load(
    optimizer: tn_optimizer,
    map: tn_tensor_map,
    prefix: *const c_char,
) -> tn_status {
    barrier("optimizer_load", &mut || {
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        handle::get(optimizer, "optimizer")?.load(&handle::get(map, "map")?.snapshot(), prefix)
    })
}

/// Takes the moments and step counts from the `state_dict` of a PyTorch optimizer of the same method, or else nothing.
/// After `prefix` they are called "state.0.exp_avg" and so on, by the parameters' order. Rates and other settings are no
/// tensors, and stay this optimizer's own.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_load_pytorch(
    optimizer: tn_optimizer,
    map: tn_tensor_map,
    prefix: *const c_char,
) -> tn_status {
    barrier("optimizer_load_pytorch", &mut || {
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        handle::get(optimizer, "optimizer")?.load_pytorch(&handle::get(map, "map")?.snapshot(), prefix)
    })
}

/// A second handle to the same optimizer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_optimizer_retain(optimizer: tn_optimizer, result: *mut tn_optimizer) -> tn_status {
    barrier("optimizer_retain", &mut || Place::new(result, "result")?.create(handle::get(optimizer, "optimizer")?))
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_optimizer_release(optimizer: tn_optimizer) -> tn_status {
    barrier("optimizer_release", &mut || handle::release(optimizer, "optimizer"))
}

/// Scales the gradients of `parameters` so that their joint 2-norm is at most `limit`, and writes what it was.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_clip_grad_norm(parameters: tn_tensor_map, limit: f64, result: *mut f64) -> tn_status {
    barrier("clip_grad_norm", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.write(tenon_nn::clip_grad_norm(&parameters, limit)?)
    })
}

/// Like `tn_clip_grad_norm`, and gives the norm as an f64 tensor. That reads nothing on the host, so it can be compiled.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_clip_grad_norm_tensor(
    parameters: tn_tensor_map,
    limit: f64,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("clip_grad_norm_tensor", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        Place::new(result, "result")?.create(tenon_nn::clip_grad_norm_tensor(&parameters, limit)?)
    })
}

/// Clamps each element of the gradients of `parameters` to [-limit, limit].
///
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_clip_grad_value(parameters: tn_tensor_map, limit: f64) -> tn_status {
    barrier("clip_grad_value", &mut || {
        let parameters = handle::get(parameters, "parameters")?.snapshot();
        tenon_nn::clip_grad_value(&parameters, limit)
    })
}
