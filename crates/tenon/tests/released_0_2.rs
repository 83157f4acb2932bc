//! A program written against release 0.2. It stays as it is.

use tenon::nn::{Batching, Definition, Layer, Loader};
use tenon::{Result, io, ops};

#[test]
fn it_still_works() -> Result<()> {
    let saved = io::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../ffi-tests/released/0.2/table.gguf"))?;
    let table = saved.get("table")?.clone();
    assert_eq!(table.encoding(), Some("q8_0"));
    let definition = Definition { title: "Table", buffers: &[("table", table)], ..Definition::default() };
    let layer = Layer::custom(definition, |running| Ok(vec![running.inputs[0].linear(&running.buffers[0])?]))?;
    let loader = Loader::of_tensors(&[ops::eye(32)?], Batching { batch_size: 31, shuffle: None, drop_last: false })?;
    let last = loader.epoch(0).last().unwrap()?;
    assert_eq!(layer.forward(&last[0])?.sum()?.round()?.to_vec::<f32>()?, [254.0]);
    Ok(())
}
