//! Saving an average of squares, whose moment holds minus its root wherever it is out of range.
//!
//! What is saved under the moment's name is always the rounded average itself. Roots, if there are any, go beside it.

use tenon_core::Result;
use tenon_engine::context::no_grad;
use tenon_io::TensorMap;

fn roots_name(name: &str) -> String {
    format!("{name}_root")
}

/// Makes `own`, which has the moment under `name`, what is to be saved.
pub(crate) fn unpack(own: &mut TensorMap, name: &str) -> Result<()> {
    let moment = own.get(name)?.clone();
    let is_root = moment.lt_scalar(0)?;
    if is_root.any()?.item()?.to::<i64>() != 0 {
        own.insert(name, is_root.choose(&moment.square()?, &moment)?);
        own.insert(roots_name(name), is_root.choose_or_scalar(&moment.neg()?, 0)?);
    }
    Ok(())
}

/// Gives `own` a place to load the roots of `name` into, if the `saved` state has any.
pub(crate) fn expect_roots(own: &mut TensorMap, name: &str, saved: &TensorMap, prefix: &str) -> Result<()> {
    if saved.get(&format!("{prefix}{}", roots_name(name))).is_ok() {
        own.insert(roots_name(name), own.get(name)?.zeros_like()?);
    }
    Ok(())
}

/// Puts the roots that were loaded into `own` back in their moment.
pub(crate) fn pack(own: &TensorMap, name: &str) -> Result<()> {
    let (moment, Ok(roots)) = (own.get(name)?, own.get(&roots_name(name))) else { return Ok(()) };
    no_grad(|| moment.copy_(&roots.gt_scalar(0)?.choose(&roots.neg()?, moment)?))
}
