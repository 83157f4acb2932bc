//! Layers, with PyTorch's initialization and parameter names. A new layer is in training mode.

use tenon_engine::{Mode, Tensor};
use tenon_io::TensorMap;
use tenon_nn::{Activation, Definition, Layer, Running};

use super::map::SharedMap;
use super::prelude::*;

unsafe fn decode_layers(layers: *const tn_layer, count: i64) -> Result<Vec<Layer>> {
    decode::list_of(layers, count, "layers", |&layer, label| Ok(Layer::clone(&*handle::get(layer, label)?)))?
        .required("layers")
}

unsafe fn decode_names<'a>(names: *const *const c_char, count: i64) -> Result<Vec<&'a str>> {
    decode::list_of(names, count, "names", |&name, label| decode::text(name, label)?.required(label))?.required("names")
}

fn map_or_empty(map: tn_tensor_map, label: &str) -> Result<TensorMap> {
    Ok(if map.is_null() { TensorMap::new() } else { handle::get(map, label)?.snapshot() })
}

fn entries(map: &TensorMap) -> Vec<(&str, Tensor)> {
    map.iter().map(|(name, tensor)| (name, tensor.clone())).collect()
}

/// `input @ weight^T + bias`.
///
/// Usual values: bias = true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_linear(
    in_features: i64,
    out_features: i64,
    bias: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_linear", &mut || {
        Place::new(result, "result")?.create(Layer::linear(in_features, out_features, bias, decode::options(options)?)?)
    })
}

/// A convolution over [batch, channels, length].
///
/// Usual values: stride = 1, padding = 0, dilation = 1, groups = 1, bias = true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_conv1d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: i64,
    stride: i64,
    padding: i64,
    dilation: i64,
    groups: i64,
    bias: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_conv1d", &mut || {
        let options = decode::options(options)?;
        Place::new(result, "result")?.create(Layer::conv1d(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            options,
        )?)
    })
}

/// A convolution over [batch, channels, height, width]. Each list has one value, or one for each direction.
///
/// Usual values: stride = [1], padding = [0], dilation = [1], groups = 1, bias = true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_conv2d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: *const i64,
    kernel_size_length: i64,
    stride: *const i64,
    stride_length: i64,
    padding: *const i64,
    padding_length: i64,
    dilation: *const i64,
    dilation_length: i64,
    groups: i64,
    bias: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_conv2d", &mut || {
        let kernel_size = decode::list(kernel_size, kernel_size_length, "kernel_size")?.required("kernel_size")?;
        let stride = decode::list(stride, stride_length, "stride")?.required("stride")?;
        let padding = decode::list(padding, padding_length, "padding")?.required("padding")?;
        let dilation = decode::list(dilation, dilation_length, "dilation")?.required("dilation")?;
        let options = decode::options(options)?;
        Place::new(result, "result")?.create(Layer::conv2d(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            options,
        )?)
    })
}

/// A table of `count` vectors, looked up by integers. The one at `padding_index`, unless that is NULL, starts as zeros
/// and is not trained.
///
/// Usual values: padding_index = None.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_embedding(
    count: i64,
    width: i64,
    padding_index: *const i64,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_embedding", &mut || {
        let padding_index = decode::number(padding_index, "padding_index")?;
        Place::new(result, "result")?.create(Layer::embedding(count, width, padding_index, decode::options(options)?)?)
    })
}

/// Normalizes over the last dimensions, which have the shape `sizes`.
///
/// Usual values: eps = 1e-5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_layer_norm(
    sizes: *const i64,
    sizes_length: i64,
    eps: f64,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_layer_norm", &mut || {
        let sizes = decode::list(sizes, sizes_length, "sizes")?.required("sizes")?;
        Place::new(result, "result")?.create(Layer::layer_norm(sizes, eps, decode::options(options)?)?)
    })
}

/// Normalizes each channel of an input of any rank, and keeps running statistics.
///
/// Usual values: eps = 1e-5, momentum = 0.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_batch_norm(
    channels: i64,
    eps: f64,
    momentum: f64,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_batch_norm", &mut || {
        Place::new(result, "result")?.create(Layer::batch_norm(channels, eps, momentum, decode::options(options)?)?)
    })
}

/// In training, zeroes each element with probability `p` and scales up the others.
///
/// Usual values: p = 0.5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_dropout(p: f64, result: *mut tn_layer) -> tn_status {
    barrier("layer_dropout", &mut || Place::new(result, "result")?.create(Layer::dropout(p)?))
}

/// Applies "relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "hardswish", "softplus", "sigmoid" or
/// "tanh"; or "softmax" or "log_softmax" along the last dimension.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_activation(name: *const c_char, result: *mut tn_layer) -> tn_status {
    barrier("layer_activation", &mut || {
        let activation = Activation::from_name(decode::text(name, "name")?.required("name")?)?;
        Place::new(result, "result")?.create(Layer::activation(activation))
    })
}

/// Merges every dimension but the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_flatten(result: *mut tn_layer) -> tn_status {
    barrier("layer_flatten", &mut || Place::new(result, "result")?.create(Layer::flatten()))
}

/// The largest element of each square window.
///
/// Usual values: padding = 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_max_pool2d(
    kernel_size: i64,
    stride: i64,
    padding: i64,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_max_pool2d", &mut || {
        Place::new(result, "result")?.create(Layer::max_pool2d(kernel_size, stride, padding))
    })
}

/// One step of an LSTM: from an input, h and c to the next h and c. A state that is left out is zeros.
///
/// Usual values: bias = true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_lstm_cell(
    input_size: i64,
    hidden_size: i64,
    bias: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_lstm_cell", &mut || {
        Place::new(result, "result")?.create(Layer::lstm_cell(
            input_size,
            hidden_size,
            bias,
            decode::options(options)?,
        )?)
    })
}

/// From a batch of sequences, h and c to the outputs and the last h and c. A state that is left out is zeros.
///
/// Usual values: layers = 1, bias = true, batch_first = false, dropout = 0.0, bidirectional = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_lstm(
    input_size: i64,
    hidden_size: i64,
    layers: i64,
    bias: bool,
    batch_first: bool,
    dropout: f64,
    bidirectional: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_lstm", &mut || {
        let options = decode::options(options)?;
        Place::new(result, "result")?.create(Layer::lstm(
            input_size,
            hidden_size,
            layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            options,
        )?)
    })
}

/// From a batch of sequences and h to the outputs and the last h. A state that is left out is zeros.
///
/// Usual values: layers = 1, bias = true, batch_first = false, dropout = 0.0, bidirectional = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_gru(
    input_size: i64,
    hidden_size: i64,
    layers: i64,
    bias: bool,
    batch_first: bool,
    dropout: f64,
    bidirectional: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_gru", &mut || {
        let options = decode::options(options)?;
        Place::new(result, "result")?.create(Layer::gru(
            input_size,
            hidden_size,
            layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            options,
        )?)
    })
}

/// Takes a query, a key, a value, an attention mask and a key padding mask, and gives the output. The key is by default
/// the query, and the value the key. In a bool mask true keeps a position out; a float one is added to the scores.
///
/// Usual values: dropout = 0.0, bias = true, batch_first = false, causal = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_multihead_attention(
    width: i64,
    heads: i64,
    dropout: f64,
    bias: bool,
    batch_first: bool,
    causal: bool,
    options: *const tn_options,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_multihead_attention", &mut || {
        let options = decode::options(options)?;
        Place::new(result, "result")?.create(Layer::multihead_attention(
            width,
            heads,
            dropout,
            bias,
            batch_first,
            causal,
            options,
        )?)
    })
}

/// Runs `layers` one after another. They are called "0", "1" and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_sequential(layers: *const tn_layer, count: i64, result: *mut tn_layer) -> tn_status {
    barrier("layer_sequential", &mut || {
        Place::new(result, "result")?.create(Layer::sequential(&decode_layers(layers, count)?)?)
    })
}

/// Like `tn_layer_sequential`, with a name for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_named(
    names: *const *const c_char,
    name_count: i64,
    layers: *const tn_layer,
    count: i64,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_named", &mut || {
        let names = decode_names(names, name_count)?;
        Place::new(result, "result")?.create(Layer::named(&names, &decode_layers(layers, count)?)?)
    })
}

/// A layer of the caller's own, which is printed as `title`, and is trained, saved and moved as any other is.
/// `forward` gets the inputs, then the parameters and then the buffers, which are others once the layer has been moved.
/// It may call the inner `layers`. In evaluation mode `evaluate` runs in its place, unless that is NULL.
///
/// Usual values: maybe_parameters = None, names = [], layers = [], maybe_buffers = None, maybe_evaluate = None.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_custom(
    title: *const c_char,
    forward: tn_function,
    maybe_parameters: tn_tensor_map,
    names: *const *const c_char,
    name_count: i64,
    layers: *const tn_layer,
    count: i64,
    maybe_buffers: tn_tensor_map,
    maybe_evaluate: tn_function,
    result: *mut tn_layer,
) -> tn_status {
    barrier("layer_custom", &mut || {
        let result = Place::new(result, "result")?;
        let forward = handle::get(forward, "forward")?;
        let evaluate =
            if maybe_evaluate.is_null() { forward.clone() } else { handle::get(maybe_evaluate, "evaluate")? };
        let parameters = map_or_empty(maybe_parameters, "parameters")?;
        let buffers = map_or_empty(maybe_buffers, "buffers")?;
        let names = decode_names(names, name_count)?;
        let layers = decode_layers(layers, count)?;
        ensure!(name_count == count, Argument, "{name_count} names do not fit {count} layers");
        let definition = Definition {
            title: decode::text(title, "title")?.required("title")?,
            parameters: &entries(&parameters),
            buffers: &entries(&buffers),
            children: &Vec::from_iter(names.into_iter().zip(layers)),
        };
        result.create(Layer::custom(
            definition,
            move |Running { inputs, parameters, buffers, is_training, .. }| {
                if is_training { &forward } else { &evaluate }.call(&[inputs, parameters, buffers].concat())
            },
        )?)
    })
}

/// The first output for one input.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_forward(layer: tn_layer, input: tn_tensor, result: *mut tn_tensor) -> tn_status {
    barrier("layer_forward", &mut || {
        Place::new(result, "result")?.create(handle::get(layer, "layer")?.forward(&handle::get(input, "input")?)?)
    })
}

/// All the outputs, for a layer that takes or gives several tensors. Inputs after the first may be NULL or left out.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_apply(
    layer: tn_layer,
    maybe_inputs: *const tn_tensor,
    count: i64,
    result: *mut tn_tensor_list,
) -> tn_status {
    barrier("layer_apply", &mut || {
        let inputs = decode::optional_tensors(maybe_inputs, count, "inputs")?.required("inputs")?;
        Place::new(result, "result")?.create(handle::get(layer, "layer")?.apply(&inputs)?)
    })
}

/// Puts the layer and those inside it in training or in evaluation mode.
#[unsafe(no_mangle)]
pub extern "C" fn tn_layer_set_training(layer: tn_layer, training: bool) -> tn_status {
    barrier("layer_set_training", &mut || handle::get(layer, "layer").map(|layer| layer.set_training(training)))
}

/// Whether dropout drops, and batch normalization uses and updates the batch's statistics.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_is_training(layer: tn_layer, result: *mut bool) -> tn_status {
    barrier("layer_is_training", &mut || {
        Place::new(result, "result")?.write(handle::get(layer, "layer")?.is_training())
    })
}

/// The tensors that are trained, themselves and not copies, under dotted names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_parameters(layer: tn_layer, result: *mut tn_tensor_map) -> tn_status {
    barrier("layer_parameters", &mut || {
        Place::new(result, "result")?.create(SharedMap::new(handle::get(layer, "layer")?.parameters()))
    })
}

/// The running statistics, themselves and not copies, under dotted names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_buffers(layer: tn_layer, result: *mut tn_tensor_map) -> tn_status {
    barrier("layer_buffers", &mut || {
        Place::new(result, "result")?.create(SharedMap::new(handle::get(layer, "layer")?.buffers()))
    })
}

/// Adds copies of the parameters and running statistics to `map`, with `prefix` before their names.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_save(layer: tn_layer, map: tn_tensor_map, prefix: *const c_char) -> tn_status {
    barrier("layer_save", &mut || {
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        handle::get(map, "map")?.extend(|added| handle::get(layer, "layer")?.save(added, prefix))
    })
}

/// Takes the values of the tensors of `map` whose names begin with `prefix`. One that is missing, unexpected or
/// misshapen is named, and then nothing is loaded. Only batch normalization's count of batches may be missing.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_load(layer: tn_layer, map: tn_tensor_map, prefix: *const c_char) -> tn_status {
    barrier("layer_load", &mut || {
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        handle::get(layer, "layer")?.load(&handle::get(map, "map")?.snapshot(), prefix)
    })
}

/// Like `tn_layer_load`, but it loads what both have. It gives the layer's tensors that the map lacks, and the map's that
/// the layer lacks. A misshapen tensor is still an error.
///
/// It may take long.
/// Usual values: prefix = "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_load_partly(
    layer: tn_layer,
    map: tn_tensor_map,
    prefix: *const c_char,
    missing: *mut tn_tensor_map,
    unexpected: *mut tn_tensor_map,
) -> tn_status {
    barrier("layer_load_partly", &mut || {
        let places = (Place::new(missing, "missing")?, Place::new(unexpected, "unexpected")?);
        let prefix = decode::text(prefix, "prefix")?.unwrap_or_default();
        let left = handle::get(layer, "layer")?.load_partly(&handle::get(map, "map")?.snapshot(), prefix)?;
        (left.missing, left.unexpected).publish(places)
    })
}

/// Moves the parameters, their gradients and the buffers to `device`: all of them, or none. Those that move are new
/// tensors, so an optimizer that was made before refuses to step.
///
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_layer_move(layer: tn_layer, device: tn_device) -> tn_status {
    barrier("layer_move", &mut || handle::get(layer, "layer")?.move_to(tenon_core::Device::from_code(device)?))
}

/// Like `tn_layer_move`, to a float dtype. Tensors that are not floats stay as they are.
///
/// It may take long.
#[unsafe(no_mangle)]
pub extern "C" fn tn_layer_cast(layer: tn_layer, dtype: tn_dtype) -> tn_status {
    barrier("layer_cast", &mut || handle::get(layer, "layer")?.cast(DType::from_code(dtype)?))
}

/// The inner layer at a dotted path, such as "encoder.0".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_child(layer: tn_layer, path: *const c_char, result: *mut tn_layer) -> tn_status {
    barrier("layer_child", &mut || {
        let path = decode::text(path, "path")?.required("path")?;
        Place::new(result, "result")?.create(handle::get(layer, "layer")?.child(path)?)
    })
}

/// The layer and those inside it, as a tree.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_to_string(
    layer: tn_layer,
    buffer: *mut c_char,
    capacity: i64,
    length: *mut i64,
) -> tn_status {
    barrier("layer_to_string", &mut || {
        let text = handle::get(layer, "layer")?.to_string();
        Array::new(buffer, capacity, "buffer")?.write_text(&text, Place::new(length, "length")?)
    })
}

/// A second handle to the same layer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_layer_retain(layer: tn_layer, result: *mut tn_layer) -> tn_status {
    barrier("layer_retain", &mut || Place::new(result, "result")?.create(handle::get(layer, "layer")?))
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_layer_release(layer: tn_layer) -> tn_status {
    barrier("layer_release", &mut || handle::release(layer, "layer"))
}
