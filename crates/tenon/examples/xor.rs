//! Trains a small network on exclusive or: `cargo run --release -p tenon --example xor`.

use tenon::nn::{Activation, Layer, Optimizer};
use tenon::{DType, Result, Tensor};

fn main() -> Result<()> {
    let inputs = Tensor::from_slice(&[0.0f32, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0], &[4, 2])?;
    let labels = Tensor::from_slice(&[0i64, 1, 1, 0], &[4])?;
    let model = Layer::sequential(&[
        Layer::linear(2, 16, true, DType::F32)?,
        Layer::activation(Activation::Tanh),
        Layer::linear(16, 2, true, DType::F32)?,
    ])?;
    let optimizer = Optimizer::adam(&model.parameters(), 0.05, 0.9, 0.999, 1e-8, 0.0)?;
    for _ in 0..200 {
        optimizer.zero_grad()?;
        model.forward(&inputs)?.cross_entropy_loss(&labels)?.backward()?;
        optimizer.step()?;
    }
    let predicted = model.forward(&inputs)?.argmax_with(Some(1), false)?;
    println!("{predicted}");
    assert!(predicted.equal(&labels)?);
    Ok(())
}

#[test]
fn it_learns() -> Result<()> {
    main()
}
