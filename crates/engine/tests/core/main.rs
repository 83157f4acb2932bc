//! What every operator relies on: the dispatcher, views and autograd. The conformance run has the operators themselves.

mod autograd;
mod dispatch;
mod views;

use tenon_engine::{ErrorKind, Result, Tensor};

fn vector(values: &[f64]) -> Tensor {
    Tensor::from_slice(values, &[values.len() as i64]).unwrap()
}

fn leaf(values: &[f64]) -> Tensor {
    let tensor = vector(values);
    tensor.set_requires_grad(true).unwrap();
    tensor
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_dtype(tenon_engine::DType::F64).unwrap().to_vec().unwrap()
}

fn grad(tensor: &Tensor) -> Vec<f64> {
    values(&tensor.grad().expect("it has a gradient"))
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = outcome else { panic!("it succeeded") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
}
