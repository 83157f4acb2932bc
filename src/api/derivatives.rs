//! Derivatives of functions. With the flag `TN_CREATE_GRAPH` the results stay connected to the inputs.

use tenon_engine::autograd::{self, Tolerance};

use super::autograd::graph;
use super::prelude::*;

/// The outputs of `function`, and the gradient at each input of their sum weighted by `seeds`. Outputs with one element
/// need no seeds.
///
/// It may take long.
/// Usual values: seeds = [], flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_vjp(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    seeds: *const tn_tensor,
    seed_count: i64,
    flags: u32,
    outputs: *mut tn_tensor_list,
    grads: *mut tn_tensor_list,
) -> tn_status {
    barrier("vjp", &mut || {
        let places = (Place::new(outputs, "outputs")?, Place::new(grads, "grads")?);
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        let seeds = decode::tensors(seeds, seed_count, "seeds")?.required("seeds")?;
        autograd::vjp(function, &inputs, &seeds, graph(flags)?)?.publish(places)
    })
}

/// The outputs of `function`, and the derivative of each along `directions`, of which each input has one.
///
/// It may take long.
/// Usual values: flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_jvp(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    directions: *const tn_tensor,
    direction_count: i64,
    flags: u32,
    outputs: *mut tn_tensor_list,
    derivatives: *mut tn_tensor_list,
) -> tn_status {
    barrier("jvp", &mut || {
        let places = (Place::new(outputs, "outputs")?, Place::new(derivatives, "derivatives")?);
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        let directions = decode::tensors(directions, direction_count, "directions")?.required("directions")?;
        autograd::jvp(function, &inputs, &directions, graph(flags)?)?.publish(places)
    })
}

/// The derivative of each real output with respect to each input, output by output. Each has the output's shape
/// followed by the input's, and costs a backward pass for each element of the output.
///
/// It may take long.
/// Usual values: flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_jacobian(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    flags: u32,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("jacobian", &mut || {
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        Place::new(result, "result")?.create(autograd::jacobian(function, &inputs, graph(flags)?)?)
    })
}

/// The second derivatives of a function that gives one number: a block for each pair of inputs, row by row.
///
/// It may take long.
/// Usual values: flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_hessian(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    flags: u32,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("hessian", &mut || {
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        Place::new(result, "result")?.create(autograd::hessian(function, &inputs, graph(flags)?)?)
    })
}

/// The output of a function that gives one number, and its Hessian times `directions`, for each input.
///
/// It may take long.
/// Usual values: flags = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_hvp(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    directions: *const tn_tensor,
    direction_count: i64,
    flags: u32,
    outputs: *mut tn_tensor_list,
    products: *mut tn_tensor_list,
) -> tn_status {
    barrier("hvp", &mut || {
        let places = (Place::new(outputs, "outputs")?, Place::new(products, "products")?);
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        let directions = decode::tensors(directions, direction_count, "directions")?.required("directions")?;
        autograd::hvp(function, &inputs, &directions, graph(flags)?)?.publish(places)
    })
}

/// Compares the gradient of `function` with finite differences, at the inputs that require one, which must be f64 or
/// c128. A mismatch is `TN_ERR_NUMERIC` and says where.
///
/// It may take long.
/// Usual values: step = 1e-6, absolute = 1e-5, relative = 1e-3.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_gradcheck(
    function: tn_function,
    inputs: *const tn_tensor,
    input_count: i64,
    step: f64,
    absolute: f64,
    relative: f64,
) -> tn_status {
    barrier("gradcheck", &mut || {
        let function = handle::get(function, "function")?.into_function();
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        autograd::gradcheck(function, &inputs, Tolerance { step, absolute, relative })
    })
}
