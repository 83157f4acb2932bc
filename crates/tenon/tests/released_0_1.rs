//! A program written against release 0.1. It stays as it is.

use tenon::{DType, Result, autograd::no_grad, io};

#[test]
fn it_still_works() -> Result<()> {
    let saved = io::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../ffi-tests/released/0.1/table.npy"))?;
    let x = saved.get("")?.select(1, 1)?.to_dtype(DType::F64)?;
    x.set_requires_grad(true)?;
    (&x * &x)?.sum()?.backward()?;
    assert_eq!(x.grad().unwrap().to_vec::<f64>()?, [2.0, 8.0]);
    assert!(!no_grad(|| x.exp())?.requires_grad());
    Ok(())
}
