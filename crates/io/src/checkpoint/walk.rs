//! Finds the tensors in a checkpoint's nested containers, and gives them dotted names.

use tenon_core::{Result, ensure};

use super::SAVE_THE_WEIGHTS;
use super::rebuild::Rebuilder;
use crate::pickle::Value;
use crate::{TensorMap, limits};

pub fn tensors(rebuilder: &mut Rebuilder<'_>) -> Result<TensorMap> {
    let root = rebuilder.pickle.root;
    let mut walk =
        Walk { rebuilder, map: TensorMap::new(), path: Vec::new(), open: Vec::new(), steps: 0, name_bytes: 0 };
    walk.visit(root)?;
    Ok(walk.map)
}

struct Walk<'a, 'p> {
    rebuilder: &'a mut Rebuilder<'p>,
    map: TensorMap,
    /// The keys that lead to the value in hand, and the containers that they are keys of.
    path: Vec<Value>,
    open: Vec<Value>,
    /// A small pickle can hold one container any number of times, so the work is counted.
    steps: usize,
    name_bytes: usize,
}

impl Walk<'_, '_> {
    fn visit(&mut self, value: Value) -> Result<()> {
        let pickle = self.rebuilder.pickle;
        let Some(container) = pickle.container(value).filter(|_| !self.open.contains(&value)) else { return Ok(()) };
        limits::NESTING.check(self.open.len())?;
        if let Some(tensor) = self.rebuilder.tensor(value).transpose() {
            let name = self.name()?;
            return self.map.add_loaded(&name, tensor);
        }
        if let Some(state) = container.state.and_then(|state| pickle.container(state)) {
            self.count(state.entries.len())?;
            let is_module = state.entries.iter().any(|entry| pickle.text(entry.0) == Some("_modules"));
            ensure!(!is_module, Format, "this holds a whole pickled module, which is a program: {SAVE_THE_WEIGHTS}");
        }
        // Python 2 gave an ordered dictionary its entries as a list of pairs.
        let pairs = match pickle.call(value) {
            Some(("collections.OrderedDict", [pairs])) => pickle.items(*pairs),
            _ => &[],
        };
        self.count(pairs.len() + container.items.len() + container.entries.len())?;
        let pairs = pairs.iter().filter_map(|&pair| pickle.items(pair).first_chunk().map(|&[key, item]| (key, item)));
        let items = container.items.iter().zip(0..).map(|(&item, position)| (Value::Int(position), item));
        self.open.push(value);
        for (key, item) in pairs.chain(items).chain(container.entries.iter().copied()) {
            self.path.push(key);
            self.visit(item)?;
            self.path.pop();
        }
        self.open.pop();
        Ok(())
    }

    fn count(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        limits::PICKLE_STEPS.check(self.steps)
    }

    fn name(&mut self) -> Result<String> {
        let mut parts = Vec::new();
        for &key in &self.path {
            let text = self.rebuilder.pickle.text(key).map(str::to_owned);
            let part = if let Value::Int(number) = key { Some(number.to_string()) } else { text };
            ensure!(
                part.is_some(),
                Format,
                "a tensor lies under {parts:?} and a key that is neither text nor an integer"
            );
            self.name_bytes += part.as_ref().map_or(0, String::len);
            limits::NAMES.check(self.name_bytes)?;
            parts.extend(part);
        }
        Ok(parts.join("."))
    }
}
