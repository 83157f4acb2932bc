//! What the environment says about the libraries. It is read once.

use std::env;

use once_cell::sync::Lazy;
use tenon_core::{Result, bail};

pub(super) const USE: &str = "TENON_CUDA_USE";
const KNOWN: [&str; 3] = ["cublaslt", "cudnn", "cufft"];

pub(super) fn uses(library: &str) -> Result<bool> {
    static NAMED: Lazy<Vec<String>> = Lazy::new(|| {
        let list = env::var_os(USE).unwrap_or_default().to_string_lossy().into_owned();
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect()
    });
    if let Some(unknown) = NAMED.iter().find(|name| !KNOWN.contains(&name.as_str())) {
        bail!(Device, "{USE} names {unknown:?}, which is none of {KNOWN:?}");
    }
    Ok(NAMED.iter().any(|name| name == library))
}

/// Whether a library may round the factors of f32 products to 11 bits.
pub(super) fn allows_tf32() -> bool {
    static IS_ALLOWED: Lazy<bool> = Lazy::new(|| env::var_os("TENON_CUDA_TF32").is_some_and(|value| value == "1"));
    *IS_ALLOWED
}
