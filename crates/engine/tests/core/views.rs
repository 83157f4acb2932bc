use tenon_engine::Result;

use crate::{grad, leaf, values, vector};

#[test]
fn a_view_shares_elements_and_the_count_of_writes() -> Result<()> {
    let base = vector(&[1.0, 2.0, 3.0, 4.0]);
    let column = base.view(&[2, 2])?.select(1, 1)?;
    assert_eq!((column.strides(), column.storage_offset()), (&[2][..], 1));
    column.neg_()?;
    assert_eq!((values(&base), base.version()), (vec![1.0, -2.0, 3.0, -4.0], 1));
    Ok(())
}

#[test]
fn reshape_copies_only_where_view_cannot() -> Result<()> {
    let base = vector(&[1.0, 2.0, 3.0, 4.0]);
    let transposed = base.reshape(&[2, 2])?.t()?;
    assert!(transposed.view(&[4]).is_err());
    let copy = transposed.reshape(&[4])?;
    base.zero_()?;
    assert_eq!((values(&copy), values(&transposed)), (vec![1.0, 3.0, 2.0, 4.0], vec![0.0; 4]));
    Ok(())
}

#[test]
fn a_write_through_a_view_joins_the_history_of_its_base() -> Result<()> {
    let x = leaf(&[1.0, 2.0, 3.0]);
    let base = x.add(&x)?;
    base.narrow(0, 1, 2)?.mul_(&vector(&[10.0, 0.0]))?;
    base.sum()?.backward()?;
    assert_eq!(grad(&x), [2.0, 20.0, 0.0]);
    Ok(())
}
