//! Layers, optimizers and loaders, on cases whose answers are known.

use tenon_engine::{DType, ErrorKind, Result, Tensor, ops};
use tenon_io::TensorMap;
use tenon_nn::{Activation, Batching, Definition, Layer, Loader, Optimizer, clip_grad_norm};

fn vector(values: &[f64]) -> Tensor {
    Tensor::from_slice(values, &[values.len() as i64]).unwrap()
}

fn names(map: &TensorMap) -> Vec<&str> {
    map.iter().map(|(name, _)| name).collect()
}

/// A layer that multiplies by its one parameter.
fn scaling(factors: &[f64]) -> Result<Layer> {
    let definition =
        Definition { title: "Scaling", parameters: &[("factors", vector(factors))], ..Definition::default() };
    Layer::custom(definition, |running| Ok(vec![running.inputs[0].mul(&running.parameters[0])?]))
}

fn factors(layer: &Layer) -> Result<Vec<f64>> {
    layer.parameters().get("factors")?.to_vec()
}

/// One step down the sum of the outputs, whose gradient is `input`.
fn step(layer: &Layer, optimizer: &Optimizer, input: &[f64]) -> Result<()> {
    optimizer.zero_grad()?;
    layer.forward(&vector(input))?.sum()?.backward()?;
    optimizer.step()
}

#[test]
fn tensors_go_by_dotted_names() -> Result<()> {
    let body = Layer::sequential(&[Layer::activation(Activation::Relu), Layer::batch_norm(2, 1e-5, 0.1, DType::F32)?])?;
    let model = Layer::named(&["body", "head"], &[body, scaling(&[1.0])?])?;
    assert_eq!(names(&model.parameters()), ["body.1.weight", "body.1.bias", "head.factors"]);
    assert_eq!(names(&model.buffers()), ["body.1.running_mean", "body.1.running_var", "body.1.num_batches_tracked"]);
    model.set_training(false);
    assert!(!model.child("body.1")?.is_training());
    Ok(())
}

#[test]
fn loading_takes_all_or_nothing_unless_it_is_told() -> Result<()> {
    let layer = scaling(&[1.0])?;
    let mut saved = TensorMap::new();
    saved.insert("factors", vector(&[2.0]));
    saved.insert("extra", vector(&[3.0]));
    assert!(layer.load(&saved, "").unwrap_err().to_string().contains("extra"));
    assert_eq!(factors(&layer)?, [1.0]);
    assert_eq!(names(&layer.load_partly(&saved, "")?.unexpected), ["extra"]);
    assert_eq!(factors(&layer)?, [2.0]);
    Ok(())
}

#[test]
fn a_shared_layer_stays_shared_when_it_is_cast() -> Result<()> {
    let shared = scaling(&[3.0])?;
    let model = Layer::sequential(&[shared.clone(), shared])?;
    let optimizer = Optimizer::sgd(&model.parameters(), 0.1, 0.0, 0.0, false)?;
    model.cast(DType::F32)?;
    let parameters = model.parameters();
    assert!(parameters.get("0.factors")?.is_same(parameters.get("1.factors")?));
    assert_eq!(model.forward(&ops::ones(&[1])?)?.to_vec::<f32>()?, [9.0]);
    assert_eq!(optimizer.step().unwrap_err().kind(), ErrorKind::Argument);
    Ok(())
}

#[test]
fn momentum_and_schedule() -> Result<()> {
    let layer = scaling(&[0.0])?;
    let optimizer = Optimizer::sgd(&layer.parameters(), 1.0, 0.5, 0.0, false)?;
    optimizer.set_step_decay(2, 0.25)?;
    (0..3).try_for_each(|_| step(&layer, &optimizer, &[1.0]))?;
    assert_eq!(factors(&layer)?, [-(1.0 + 1.5 + 0.25 * 1.75)]);
    Ok(())
}

#[test]
fn adam_goes_on_from_its_saved_state() -> Result<()> {
    let adam = |layer: &Layer| Optimizer::adam(&layer.parameters(), 0.5, 0.9, 0.99, 0.0, 0.0);
    let layer = scaling(&[0.0, 0.0])?;
    let optimizer = adam(&layer)?;
    step(&layer, &optimizer, &[4.0, -0.25])?;
    let after_one = factors(&layer)?;
    assert!((after_one[0] + 0.5).abs() < 1e-12 && (after_one[1] - 0.5).abs() < 1e-12);

    let mut saved = TensorMap::new();
    optimizer.save(&mut saved, "")?;
    let copy = scaling(&after_one)?;
    let resumed = adam(&copy)?;
    resumed.load(&saved, "")?;
    step(&layer, &optimizer, &[1.0, 1.0])?;
    step(&copy, &resumed, &[1.0, 1.0])?;
    assert_eq!(factors(&copy)?, factors(&layer)?);
    Ok(())
}

#[test]
fn clipping_gives_the_norm_before_it() -> Result<()> {
    let layer = scaling(&[1.0, 1.0])?;
    layer.forward(&vector(&[3.0, 4.0]))?.sum()?.backward()?;
    assert_eq!(clip_grad_norm(&layer.parameters(), 1.0)?, 5.0);
    assert!((clip_grad_norm(&layer.parameters(), 2.0)? - 1.0).abs() < 1e-6);
    Ok(())
}

#[test]
fn shards_cover_an_epoch_whether_they_prefetch_or_not() -> Result<()> {
    let batching = Batching { batch_size: 4, shuffle: Some(3), drop_last: false };
    let mut seen = Vec::new();
    for rank in 0..3 {
        let loader = Loader::new(30, batching, |indices| Ok(vec![indices.clone()]))?;
        loader.shard(rank, 3)?;
        loader.prefetch(rank)?;
        for batch in loader.epoch(7) {
            seen.extend(batch?[0].to_vec::<i64>()?);
        }
    }
    assert!(!seen.is_sorted());
    seen.sort();
    assert_eq!(seen, Vec::from_iter(0..30));
    Ok(())
}
