//! Models that other frameworks exported: ONNX files and PyTorch's .pt2. Any number of threads may run one at once.

use tenon_core::Device;
use tenon_import::Model;

use super::files;
use super::map::SharedMap;
use super::prelude::*;
use crate::model::SharedModel;

/// An input or an output of a model. What it points to lives as long as the model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tn_port {
    pub name: *const c_char,
    /// All of it, for people to read: `ids: i64[batch,128]`.
    pub text: *const c_char,
    /// How many sizes there are, or `TN_ABSENT` if the file does not say.
    pub rank: i64,
    /// A size that varies is -1.
    pub sizes: *const i64,
    /// The file's name for each size that varies. It is empty for any other, and where the file has none.
    pub size_names: *const *const c_char,
    /// `TN_ABSENT` if the file does not say.
    pub dtype: tn_dtype,
    /// Whether it stands for any number of such tensors.
    pub is_sequence: bool,
    /// Whether it may be left out.
    pub is_optional: bool,
}

/// Reads an ONNX file or a .pt2 export, whatever its name, and puts its weights on `device`. Nothing in the file is
/// executed as code. If it has operators that Tenon lacks, it fails with `TN_ERR_FORMAT`, and the message lists them.
///
/// Usual values: device = Cpu.
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_load(path: *const c_char, device: tn_device, result: *mut tn_model) -> tn_status {
    barrier("model_load", &mut || {
        let result = Place::new(result, "result")?;
        result.create(SharedModel::new(Model::load(files::path(path)?, Device::from_code(device)?)?)?)
    })
}

/// Like `tn_model_load`, from the bytes of a file that has no external data. They are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_load_buffer(
    data: *const c_void,
    bytes: usize,
    device: tn_device,
    result: *mut tn_model,
) -> tn_status {
    barrier("model_load_buffer", &mut || {
        let result = Place::new(result, "result")?;
        result.create(SharedModel::new(Model::load_bytes(files::contents(data, bytes)?, Device::from_code(device)?)?)?)
    })
}

/// The outputs for `inputs`, both in the file's order. A sequence is its tensors one after another, so only one input
/// may be a sequence. Optional inputs at the end may be left out, and an empty optional output is.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_run(
    model: tn_model,
    inputs: *const tn_tensor,
    input_count: i64,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("model_run", &mut || {
        let shared = handle::get(model, "model")?;
        let inputs = decode::tensors(inputs, input_count, "inputs")?.required("inputs")?;
        Place::new(result, "result")?.create(shared.model.run(&inputs)?)
    })
}

/// The outputs for `inputs`, both by name. The tensors of a sequence `s` are `s.0`, `s.1` and so on.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_run_named(
    model: tn_model,
    inputs: tn_tensor_map,
    result: *mut tn_tensor_map,
) -> tn_status {
    barrier("model_run_named", &mut || {
        let shared = handle::get(model, "model")?;
        let inputs = handle::get(inputs, "inputs")?.snapshot();
        Place::new(result, "result")?.create(SharedMap::new(shared.model.run_named(&inputs)?))
    })
}

/// The model's inputs, in the file's order and without the weights.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_inputs(
    model: tn_model,
    ports: *mut tn_port,
    capacity: i64,
    count: *mut i64,
) -> tn_status {
    barrier("model_inputs", &mut || {
        let shared = handle::get(model, "model")?;
        Array::new(ports, capacity, "ports")?.write(&shared.inputs.ports, Place::new(count, "count")?)
    })
}

/// The model's outputs, in the file's order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_outputs(
    model: tn_model,
    ports: *mut tn_port,
    capacity: i64,
    count: *mut i64,
) -> tn_status {
    barrier("model_outputs", &mut || {
        let shared = handle::get(model, "model")?;
        Array::new(ports, capacity, "ports")?.write(&shared.outputs.ports, Place::new(count, "count")?)
    })
}

/// A new map of the very tensors that the model reads, under the file's names, with the file's metadata. To fine-tune
/// the model, let them require gradients and update them in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_weights(model: tn_model, result: *mut tn_tensor_map) -> tn_status {
    barrier("model_weights", &mut || {
        let weights = handle::get(model, "model")?.model.weights().clone();
        Place::new(result, "result")?.create(SharedMap::new(weights))
    })
}

/// The plans that the model has made so far: their steps, the operators that each step does the work of, and their
/// memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_describe(
    model: tn_model,
    buffer: *mut c_char,
    capacity: i64,
    length: *mut i64,
) -> tn_status {
    barrier("model_describe", &mut || {
        let text = handle::get(model, "model")?.model.describe();
        Array::new(buffer, capacity, "buffer")?.write_text(&text, Place::new(length, "length")?)
    })
}

/// A second handle to the same model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_model_retain(model: tn_model, result: *mut tn_model) -> tn_status {
    barrier("model_retain", &mut || Place::new(result, "result")?.create(handle::get(model, "model")?))
}

/// Gives up a handle, which may be NULL. Outputs and weights that were taken from the model live on.
#[unsafe(no_mangle)]
pub extern "C" fn tn_model_release(model: tn_model) -> tn_status {
    barrier("model_release", &mut || handle::release(model, "model"))
}
