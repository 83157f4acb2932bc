//! How a layer is printed, and named in an error.

use std::fmt;

use tenon_core::{Device, Error};

use super::Layer;

/// A tree, as PyTorch prints a module.
impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_tree(f, 0)
    }
}

impl Layer {
    fn write_tree(&self, f: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        f.write_str(&self.0.title)?;
        if self.0.children.is_empty() {
            return Ok(());
        }
        f.write_str("(\n")?;
        for (name, child) in &self.0.children {
            write!(f, "{:indent$}  ({name}): ", "")?;
            child.write_tree(f, indent + 2)?;
            f.write_str("\n")?;
        }
        write!(f, "{:indent$})", "")
    }

    /// Its dotted name in the outermost layer that holds it. Empty if there is none.
    fn path(&self) -> String {
        let mut names = Vec::new();
        let mut link = self.0.parent.lock().clone();
        while let Some(parent) = link.0.upgrade() {
            names.push(link.1);
            link = parent.parent.lock().clone();
        }
        names.reverse();
        names.join(".")
    }

    /// `error`, with this layer's name and its tensors.
    #[cold]
    pub(super) fn locate(&self, error: Error) -> Error {
        const MOST_LISTED: usize = 4;
        let path = self.path();
        let mut note = match path.is_empty() {
            true => format!("in {}", self.0.title),
            false => format!("in the layer {path:?}, {}", self.0.title),
        };
        let tensors = self.0.tensors.load();
        for (index, ((name, _), tensor)) in self.0.labels.iter().zip(tensors.iter()).take(MOST_LISTED).enumerate() {
            note += &format!("{} {name} {tensor:?}", if index == 0 { ", with" } else { "," });
            if tensor.device() != Device::Cpu {
                note += &format!(" on {}", tensor.device());
            }
        }
        error.with_note(note)
    }
}
