//! Makes the tensors that a checkpoint's calls to `torch._utils._rebuild_*` describe.

use std::collections::HashMap;

use tenon_core::{DType, MAX_RANK, Result, bail, error};
use tenon_engine::Tensor;

use crate::limits;
use crate::pickle::{Object, Pickle, Value};

/// Each dtype with the name of its storage class, or of itself if it is too young to have one.
const DTYPES: [(&str, DType); 16] = [
    ("BoolStorage", DType::Bool),
    ("ByteStorage", DType::U8),
    ("UntypedStorage", DType::U8),
    ("CharStorage", DType::I8),
    ("ShortStorage", DType::I16),
    ("IntStorage", DType::I32),
    ("LongStorage", DType::I64),
    ("HalfStorage", DType::F16),
    ("BFloat16Storage", DType::BF16),
    ("FloatStorage", DType::F32),
    ("DoubleStorage", DType::F64),
    ("ComplexFloatStorage", DType::C64),
    ("ComplexDoubleStorage", DType::C128),
    ("uint16", DType::U16),
    ("uint32", DType::U32),
    ("uint64", DType::U64),
];

fn dtype_of(global: &str) -> Result<DType> {
    let found = DTYPES.iter().find(|(name, _)| global.rsplit('.').next() == Some(name));
    found.map(|pair| pair.1).ok_or_else(|| error!(Format, "Tenon has no dtype for {global}"))
}

/// How a pickle refers to a storage. The device that it was on does not matter.
pub struct StorageId<'a> {
    pub key: &'a str,
    class: &'a str,
    /// Where the part that is meant begins. Only the oldest files mean a part.
    offset: i64,
}

impl<'a> StorageId<'a> {
    pub fn parse(pickle: &'a Pickle, value: Value) -> Option<Self> {
        let Object::Persistent(id) = pickle.object(value)? else { return None };
        let [_, class, key, _device, _count, rest @ ..] = pickle.items(*id) else { return None };
        let part = rest.first().map_or(&[][..], |&part| pickle.items(part));
        let offset = if let [_, Value::Int(offset), _] = part { *offset } else { 0 };
        Some(StorageId { key: pickle.text(*key)?, class: pickle.global(*class)?, offset })
    }

    pub fn dtype(&self) -> Result<DType> {
        dtype_of(self.class)
    }
}

pub struct Rebuilder<'a> {
    pub pickle: &'a Pickle,
    /// Reads a whole storage as a vector.
    load: &'a mut dyn FnMut(&str, DType) -> Result<Tensor>,
    storages: HashMap<&'a str, Tensor>,
}

impl<'a> Rebuilder<'a> {
    pub fn new(pickle: &'a Pickle, load: &'a mut dyn FnMut(&str, DType) -> Result<Tensor>) -> Self {
        Rebuilder { pickle, load, storages: HashMap::new() }
    }

    /// The tensor that `value` describes, if it describes one.
    pub fn tensor(&mut self, value: Value) -> Result<Option<Tensor>> {
        let (pickle, mut call) = (self.pickle, self.pickle.call(value));
        for depth in 0u64.. {
            limits::NESTING.check(depth)?;
            let Some((function, arguments)) = call else { break };
            call = match (function.strip_prefix("torch._utils._rebuild_").unwrap_or(function), arguments) {
                ("tensor" | "tensor_v2", _) => return self.view(arguments, None, arguments.get(6)).map(Some),
                ("tensor_v3", [_, _, _, _, _, _, dtype, flags @ ..]) => {
                    let dtype = dtype_of(pickle.global(*dtype).unwrap_or_default())?;
                    return self.view(arguments, Some(dtype), flags.first()).map(Some);
                }
                ("parameter" | "parameter_with_state" | "device_tensor_from_cpu_tensor", [data, ..])
                | ("torch.nn.parameter.Parameter", [data, ..]) => pickle.call(*data),
                ("torch._tensor._rebuild_from_type_v2", [inner, _, arguments, _]) => {
                    pickle.global(*inner).map(|inner| (inner, pickle.items(*arguments)))
                }
                (kind, _) if kind != function => bail!(Format, "Tenon has only dense tensors, and this is a {kind}"),
                _ => None,
            };
        }
        Ok(None)
    }

    fn view(&mut self, arguments: &[Value], dtype: Option<DType>, flags: Option<&Value>) -> Result<Tensor> {
        let (pickle, damaged) = (self.pickle, || error!(Format, "the description of the tensor is damaged"));
        let &[storage, Value::Int(offset), sizes, strides, ..] = arguments else { return Err(damaged()) };
        let integers = |tuple| -> Result<Vec<i64>> {
            let items = pickle.items(tuple).iter().take(MAX_RANK + 1);
            items.map(|item| if let Value::Int(value) = *item { Ok(value) } else { Err(damaged()) }).collect()
        };
        let id = StorageId::parse(pickle, storage).ok_or_else(damaged)?;
        let dtype = dtype.map_or_else(|| id.dtype(), Ok)?;
        if !self.storages.contains_key(id.key) {
            self.storages.insert(id.key, (self.load)(id.key, dtype)?);
        }
        let (sizes, strides, offset) = (integers(sizes)?, integers(strides)?, offset.saturating_add(id.offset));
        let view =
            self.storages[id.key].view_dtype(dtype).and_then(|all| all.as_strided_with(&sizes, &strides, Some(offset)));
        let view = view.map_err(|error| error!(Format, "{error}"))?.detach()?;
        // PyTorch can leave a conjugation or a negation pending.
        let has = |flag| flags.is_some_and(|&flags| pickle.entry(flags, flag) == Some(Value::Int(1)));
        let view = if has("conj") { view.conj()? } else { view };
        if has("neg") { view.neg().map_err(|error| error!(Format, "{error}")) } else { Ok(view) }
    }
}
