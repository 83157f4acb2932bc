//! Each format that Tenon writes, there and back, whole and damaged. The tests in Python hold them against other readers.

use tenon_engine::{DType, ErrorKind, Result, Tensor};
use tenon_io::{Format, TensorMap, load, load_bytes, save, save_bytes};

const WITH_NAMES: [&str; 3] = ["safetensors", "npz", "gguf"];

fn sample() -> Result<TensorMap> {
    let grid = Tensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
    let mut map = TensorMap::new();
    map.insert("z.transposed", grid.t()?);
    map.insert("größe", grid.to_dtype(DType::I16)?);
    map.insert("half", grid.select(0, 1)?.to_dtype(DType::F16)?);
    Ok(map)
}

fn contents(map: &TensorMap) -> Vec<String> {
    let mut entries = Vec::from_iter(map.iter().map(|(name, tensor)| format!("{name} {tensor}")));
    entries.sort();
    entries
}

#[test]
fn names_dtypes_shapes_and_elements_come_back() -> Result<()> {
    for format in WITH_NAMES {
        let bytes = save_bytes(&sample()?, Format::from_extension(format)?)?;
        assert_eq!(contents(&load_bytes(&bytes)?), contents(&sample()?), "{format}");
    }
    Ok(())
}

#[test]
fn an_npy_file_has_one_tensor() -> Result<()> {
    let format = Format::from_extension("npy")?;
    assert!(save_bytes(&sample()?, format).is_err());
    let mut one = TensorMap::new();
    one.insert("", sample()?.get("z.transposed")?.clone());
    assert_eq!(contents(&load_bytes(&save_bytes(&one, format)?)?), contents(&one));
    Ok(())
}

#[test]
fn metadata_comes_back() -> Result<()> {
    let mut map = sample()?;
    map.set_metadata("note", "a \"quoted\"\nline");
    for format in ["safetensors", "gguf"] {
        let loaded = load_bytes(&save_bytes(&map, Format::from_extension(format)?)?)?;
        assert!(loaded.metadata().any(|entry| entry == ("note", "a \"quoted\"\nline")), "{format}");
    }
    Ok(())
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_or_whole() -> Result<()> {
    for format in WITH_NAMES {
        let bytes = save_bytes(&sample()?, Format::from_extension(format)?)?;
        for length in 0..bytes.len() {
            match load_bytes(&bytes[..length]) {
                // Only padding was lost.
                Ok(loaded) => assert_eq!(contents(&loaded), contents(&sample()?), "{format} at {length}"),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Format, "{format} at {length}: {error}"),
            }
        }
    }
    Ok(())
}

#[test]
fn a_refused_save_leaves_the_old_file() -> Result<()> {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/kept.npz");
    save(path, &sample()?)?;
    let mut unfit = sample()?;
    unfit.insert("brain float", unfit.get("half")?.to_dtype(DType::BF16)?);
    assert!(save(path, &unfit).is_err());
    assert_eq!(contents(&load(path)?), contents(&sample()?));
    Ok(())
}
