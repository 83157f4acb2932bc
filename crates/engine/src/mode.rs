//! Choices that C passes as a name or a number.

use tenon_core::{Result, error};

/// An enum that an operator takes.
pub trait Mode: Copy + 'static {
    /// What messages call a value.
    #[doc(hidden)]
    const NOUN: &'static str;
    /// Each variant with its own name and then its aliases.
    #[doc(hidden)]
    const VARIANTS: &'static [(Self, &'static [&'static str])];

    /// The variant that PyTorch or ONNX calls `name`.
    fn from_name(name: &str) -> Result<Self> {
        let found = Self::VARIANTS.iter().find(|(_, names)| names.contains(&name));
        found.map(|&(variant, _)| variant).ok_or_else(|| {
            let valid: Vec<_> = Self::VARIANTS.iter().map(|(_, names)| names[0]).collect();
            error!(Argument, "unknown {} {name:?}: expected one of {valid:?}", Self::NOUN)
        })
    }

    /// The variant that PyTorch gives the number `number`.
    fn from_number(number: i64) -> Result<Self> {
        let found = usize::try_from(number).ok().and_then(|position| Self::VARIANTS.get(position));
        found.map(|&(variant, _)| variant).ok_or_else(|| {
            let describe = |(number, (_, names)): (usize, &(Self, &[&str]))| format!("{number} ({})", names[0]);
            let valid: Vec<_> = Self::VARIANTS.iter().enumerate().map(describe).collect();
            error!(Argument, "unknown {} {number}: expected one of {}", Self::NOUN, valid.join(", "))
        })
    }
}
