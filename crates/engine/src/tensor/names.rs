//! Names of dimensions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tenon_core::{Result, bail, ensure, error};

use super::Tensor;

/// The name of a dimension.
pub type Dimname = str;

/// One entry per dimension, of which at least one is a name, and no name repeats.
#[derive(Clone, Debug)]
pub(crate) struct Names(Arc<[Option<String>]>);

impl Names {
    pub fn new(names: Vec<Option<String>>) -> Result<Option<Names>> {
        for (axis, name) in names.iter().enumerate() {
            if let Some(repeated) = name.as_ref().filter(|_| names[..axis].contains(name)) {
                bail!(Argument, "the dimension name {repeated:?} appears twice");
            }
        }
        Ok(names.iter().any(Option::is_some).then(|| Names(names.into())))
    }

    /// The names of the shape that `tensors` broadcast to.
    pub fn unify<'a>(tensors: impl Iterator<Item = &'a Tensor>) -> Result<Vec<Option<String>>> {
        let mut from_the_right: Vec<Option<String>> = Vec::new();
        for tensor in tensors {
            from_the_right.resize(from_the_right.len().max(tensor.rank()), None);
            for (unified, name) in from_the_right.iter_mut().zip(tensor.names().into_iter().rev()) {
                match (&*unified, name) {
                    (Some(first), Some(second)) if *first != second => {
                        bail!(Argument, "the dimensions named {first:?} and {second:?} meet in broadcasting")
                    }
                    (None, name) => *unified = name,
                    _ => {}
                }
            }
        }
        from_the_right.reverse();
        Names::new(from_the_right.clone())?;
        Ok(from_the_right)
    }
}

impl Tensor {
    #[inline]
    pub(crate) fn has_names(&self) -> bool {
        self.0.has_names.load(Relaxed)
    }

    /// The name of each dimension.
    pub fn names(&self) -> Vec<Option<String>> {
        self.0.names.lock().as_ref().map_or_else(|| vec![None; self.rank()], |names| names.0.to_vec())
    }

    /// The name of one dimension, counted from the end if it is negative.
    pub fn dim_name(&self, dim: i64) -> Result<Option<String>> {
        Ok(self.names().swap_remove(crate::ops::check::position(dim, self.rank(), "dimension")?))
    }

    /// Names each dimension, or with an empty list none of them.
    pub fn set_names(&self, names: &[Option<&Dimname>]) -> Result<()> {
        let count = names.len();
        ensure!(count == 0 || count == self.rank(), Argument, "{count} names do not fit {self:?}");
        ensure!(!names.contains(&Some("")), Argument, "a dimension name is empty");
        self.rename(names.iter().map(|name| name.map(str::to_owned)).collect())
    }

    pub(crate) fn rename(&self, names: Vec<Option<String>>) -> Result<()> {
        let names = Names::new(names)?;
        let mut slot = self.0.names.lock();
        self.0.has_names.store(names.is_some(), Relaxed);
        *slot = names;
        Ok(())
    }

    /// The dimension called `name`.
    pub fn dim_named(&self, name: &Dimname) -> Result<i64> {
        let names = self.names();
        let found = names.iter().position(|candidate| candidate.as_deref() == Some(name));
        found.map(|axis| axis as i64).ok_or_else(|| {
            let known: Vec<_> = names.iter().flatten().collect();
            error!(Argument, "{self:?} has no dimension named {name:?}: its names are {known:?}")
        })
    }
}
