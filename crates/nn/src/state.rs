//! Saving tensors under a prefix, and putting them back: all of them, or none.

use tenon_core::{Result, ensure};
use tenon_engine::context::no_grad;
use tenon_engine::{Generator, Tensor, host};
use tenon_io::TensorMap;

/// Adds copies of `own` to `map`.
pub(crate) fn save(own: &TensorMap, map: &mut TensorMap, prefix: &str) -> Result<()> {
    let copy = |(name, tensor): (&str, &Tensor)| Ok((format!("{prefix}{name}"), tensor.detach()?.copied()?));
    let copies = own.iter().map(copy).collect::<Result<Vec<_>>>()?;
    copies.into_iter().for_each(|(name, copy)| drop(map.insert(name, copy)));
    Ok(())
}

/// What a load found on one side only, under the names that it has or would have in the map.
#[non_exhaustive]
pub struct Leftovers {
    /// The layer's own tensors that the map lacks.
    pub missing: TensorMap,
    /// The map's tensors under the prefix that the layer lacks.
    pub unexpected: TensorMap,
}

impl Leftovers {
    fn between(own: &TensorMap, map: &TensorMap, prefix: &str) -> Leftovers {
        let mut leftovers = Leftovers { missing: TensorMap::new(), unexpected: TensorMap::new() };
        for (name, tensor) in own.iter().map(|(name, tensor)| (format!("{prefix}{name}"), tensor)) {
            if map.get(&name).is_err() {
                leftovers.missing.insert(name, tensor.clone());
            }
        }
        for (name, tensor) in map.iter() {
            if name.strip_prefix(prefix).is_some_and(|rest| own.get(rest).is_err()) {
                leftovers.unexpected.insert(name, tensor.clone());
            }
        }
        leftovers
    }
}

/// Overwrites `own` with the tensors of `map` whose names begin with `prefix`, which must be exactly those.
pub(crate) fn load(own: &TensorMap, map: &TensorMap, prefix: &str) -> Result<()> {
    let Leftovers { missing, unexpected } = Leftovers::between(own, map, prefix);
    let faults = [("missing", missing), ("unexpected", unexpected)].into_iter().filter(|(_, left)| !left.is_empty());
    let faults: Vec<String> = faults.map(|(fault, left)| format!("{fault}: {}", some_of(&left))).collect();
    ensure!(faults.is_empty(), Index, "{}", faults.join("; "));
    overwrite(own, map, prefix)
}

pub(crate) fn load_partly(own: &TensorMap, map: &TensorMap, prefix: &str) -> Result<Leftovers> {
    overwrite(own, map, prefix).map(|()| Leftovers::between(own, map, prefix))
}

fn overwrite(own: &TensorMap, map: &TensorMap, prefix: &str) -> Result<()> {
    let mut pairs = Vec::new();
    for (name, target) in own.iter() {
        let name = format!("{prefix}{name}");
        let Ok(source) = map.get(&name) else { continue };
        ensure!(source.sizes() == target.sizes(), Shape, "{name:?} is {source:?}, but should be {target:?}");
        let is_same_kind = source.dtype().category() == target.dtype().category();
        ensure!(is_same_kind, DType, "{name:?} is {source:?}, but should be {target:?}");
        host::check_writable(target).map_err(|error| error.about(format_args!("{name:?}")))?;
        pairs.push((target, no_grad(|| source.to_device(target.device()))?));
    }
    no_grad(|| pairs.into_iter().try_for_each(|(target, source)| target.copy_(&source)))
}

fn some_of(tensors: &TensorMap) -> String {
    const MOST: usize = 8;
    let names = Vec::from_iter(tensors.iter().map(|(name, _)| name));
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    format!("{:?}{more}", &names[..names.len().min(MOST)])
}

/// Puts the state of `generator` in `map`, as a u64 vector of its seed and position.
pub fn save_generator(generator: &Generator, map: &mut TensorMap, name: &str) -> Result<()> {
    map.insert(name, Tensor::from_slice(&<[u64; 2]>::from(generator.state()), &[2])?);
    Ok(())
}

/// Restores what [`save_generator`] saved.
pub fn load_generator(generator: &Generator, map: &TensorMap, name: &str) -> Result<()> {
    let state = map.get(name)?;
    ensure!(state.sizes() == [2], Shape, "{name:?} is {state:?}, but a generator's state is u64[2]");
    ensure!(state.dtype() == tenon_core::DType::U64, DType, "{name:?} is {state:?}, but a generator's state is u64[2]");
    state.to_vec::<u64>().map(|state| generator.set_state(state[0], state[1]))
}
