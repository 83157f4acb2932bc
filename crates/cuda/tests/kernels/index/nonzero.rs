use tenon_core::DType;
use tenon_cpu::index::Nonzero;

use crate::harness::{Array, Dice, Within, compare, refuses};

#[test]
fn true_elements_are_listed_in_order() {
    let shapes: [(&[i64], usize); 7] =
        [(&[], 1), (&[0, 3], 1), (&[1], 1), (&[7, 45], 2), (&[3, 5, 211], 9), (&[135_000], 500), (&[2, 3, 1, 2, 3], 2)];
    for (sizes, one_in) in shapes {
        let mut dice = Dice(1);
        let mut rows = 0;
        let mask = Array::from_fn(DType::Bool, sizes, |_| {
            let is_true = dice.below(one_in) == 0;
            rows += i64::from(is_true);
            is_true
        });
        compare(&Nonzero, &[Some(&mask)], &[&Array::blank(DType::I64, &[rows, sizes.len() as i64])], Within::Exactly);
    }
}

#[test]
fn a_mask_that_has_changed_since_it_was_counted_is_refused() {
    let mask = Array::from_fn(DType::Bool, &[6], |index| index % 2 == 0);
    for rows in [2, 4] {
        refuses(&Nonzero, &[Some(&mask)], &[&Array::blank(DType::I64, &[rows, 1])]);
    }
}
