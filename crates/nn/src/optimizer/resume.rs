//! Saving an optimizer's state, and going on from it or from PyTorch's.

use tenon_core::{DType, Result, ensure};
use tenon_engine::{Tensor, ops};
use tenon_io::TensorMap;

use super::clock::Counts;
use super::{Entry, Optimizer, as_real, squares};
use crate::state;

fn rate_name(group: usize) -> String {
    if group == 0 { "learning_rate".into() } else { format!("learning_rate.{group}") }
}

/// Whatever a file says, counting on from it cannot overflow.
fn count_in(tensor: &Tensor) -> Result<i64> {
    Ok(tensor.item()?.to::<i64>().clamp(0, i64::MAX / 2))
}

impl Optimizer {
    /// The moments themselves, and new tensors for the numbers.
    fn tensors(&self, entries: &[Entry]) -> Result<TensorMap> {
        let Counts { base_rates, steps, updates, .. } = self.clock.on_host().clone();
        let mut map = TensorMap::new();
        map.insert("step", ops::full(&[], steps)?);
        for (group, rate) in base_rates.into_iter().enumerate() {
            map.insert(rate_name(group), ops::full_with(&[], rate, DType::F64)?);
        }
        for (Entry { name, moments, .. }, updates) in entries.iter().zip(updates) {
            map.insert(format!("{name}.step"), ops::full(&[], updates)?);
            for (moment, tensor) in self.method.moments().iter().zip(moments) {
                map.insert(format!("{name}.{moment}"), tensor.clone());
            }
        }
        Ok(map)
    }

    fn names_of_squares(&self, entries: &[Entry]) -> impl Iterator<Item = String> {
        entries.iter().filter_map(|entry| Some(format!("{}.{}", entry.name, self.method.squares()?)))
    }

    /// Adds copies of the step counts, the base rates and the moments to `map`, with `prefix` before their names.
    pub fn save(&self, map: &mut TensorMap, prefix: &str) -> Result<()> {
        let entries = self.entries.lock();
        let mut own = self.tensors(&entries)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::unpack(&mut own, &name))?;
        state::save(&own, map, prefix)
    }

    /// Restores what [`Optimizer::save`] saved, or else nothing. The method and the schedule are this optimizer's own.
    pub fn load(&self, map: &TensorMap, prefix: &str) -> Result<()> {
        let entries = self.entries.lock();
        let mut own = self.tensors(&entries)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::expect_roots(&mut own, &name, map, prefix))?;
        state::load(&own, map, prefix)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::pack(&own, &name))?;
        let updates = entries.iter().map(|entry| count_in(own.get(&format!("{}.step", entry.name))?));
        let updates = updates.collect::<Result<_>>()?;
        let steps = count_in(own.get("step")?)?;
        let base_rates = (0..self.clock.group_count()).map(|group| Ok(own.get(&rate_name(group))?.item()?.to()));
        let base_rates = base_rates.collect::<Result<_>>()?;
        let mut counts = self.clock.on_host();
        *counts = Counts { base_rates, steps, updates, schedule: counts.schedule };
        Ok(())
    }

    /// Takes the moments and step counts from the `state_dict` of a PyTorch optimizer of the same method, or else nothing.
    ///
    /// They are called `{prefix}state.0.exp_avg` and so on, by the parameters' order. Rates and other settings are no
    /// tensors, and stay this optimizer's own.
    pub fn load_pytorch(&self, map: &TensorMap, prefix: &str) -> Result<()> {
        let entries = self.entries.lock();
        let prefix = format!("{prefix}state.");
        let has_state = map.iter().any(|(name, _)| name.starts_with(&prefix));
        ensure!(has_state || self.method.moments().is_empty(), Index, "no tensor's name begins with {prefix:?}");
        let mut own = TensorMap::new();
        let mut saved = map.clone();
        let mut updates = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let find = |name: &str| map.get(&format!("{prefix}{index}.{name}")).ok();
            // A parameter that never had a gradient has no state.
            let was_trained = self.method.moments().iter().chain(&["step"]).any(|name| find(name).is_some());
            for (name, moment) in self.method.moments().iter().zip(&entry.moments) {
                own.insert(format!("{index}.{name}"), moment.clone());
                let value = if was_trained { find(name).map(as_real) } else { Some(moment.zeros_like()) };
                value.transpose()?.map(|value| saved.insert(format!("{prefix}{index}.{name}"), value));
            }
            // SGD does not count its steps.
            if was_trained && self.method.squares().is_some() {
                let name = format!("{prefix}{index}.step");
                let count = count_in(map.get(&name)?).map_err(|error| error.about(format_args!("{name:?}")))?;
                own.insert(format!("{index}.step"), ops::full(&[], count)?);
                saved.insert(name, ops::full(&[], count)?);
                updates.push(count);
            } else {
                updates.push(i64::from(was_trained));
            }
        }
        state::load(&own, &saved, &prefix)?;
        let mut counts = self.clock.on_host();
        counts.steps = updates.iter().copied().max().unwrap_or(0);
        counts.updates = updates;
        Ok(())
    }
}
