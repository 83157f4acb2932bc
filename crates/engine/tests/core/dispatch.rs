use tenon_engine::{DType, ErrorKind, Result, Tensor, ops};

use crate::{assert_fails, values, vector};

#[test]
fn operands_broadcast() -> Result<()> {
    let sum = vector(&[10.0, 20.0]).unsqueeze(1)?.add(&vector(&[1.0, 2.0, 3.0]))?;
    assert_eq!(sum.sizes(), [2, 3]);
    assert_eq!(values(&sum), [11.0, 12.0, 13.0, 21.0, 22.0, 23.0]);
    assert_fails(sum.add(&vector(&[1.0, 2.0])), ErrorKind::Shape, "add");
    Ok(())
}

#[test]
fn numbers_and_rank_0_have_less_say_in_the_dtype() -> Result<()> {
    let bytes = Tensor::from_slice(&[200u8], &[1])?;
    assert_eq!(bytes.add(&Tensor::number(1)?)?.dtype(), DType::U8);
    assert_eq!(bytes.add(&Tensor::number(0.5)?)?.dtype(), DType::F32);
    assert_eq!(bytes.add(&ops::full(&[], 1)?)?.dtype(), DType::U8);
    assert_eq!(bytes.add(&Tensor::from_slice(&[1i8], &[1])?)?.dtype(), DType::I16);
    Ok(())
}

#[test]
fn a_refused_write_changes_nothing() -> Result<()> {
    let counts = Tensor::from_slice(&[1i64, 2], &[2])?;
    assert_fails(counts.add_(&vector(&[0.5])), ErrorKind::DType, "add");
    assert_fails(counts.add_(&counts.expand(&[2, 2])?), ErrorKind::Shape, "add");
    assert_eq!((values(&counts), counts.version()), (vec![1.0, 2.0], 0));
    Ok(())
}

#[test]
fn sizes_that_would_wrap_around_are_refused() {
    assert!(ops::zeros(&[1 << 40, 1 << 40]).is_err());
    assert!(vector(&[1.0]).expand(&[i64::MAX, 2]).is_err());
}
