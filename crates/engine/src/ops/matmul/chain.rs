//! Products of many matrices.

use super::product::check_factors;
use crate::ops::prelude::*;

/// Finding the best order takes cubic time, so a longer chain is multiplied in runs of this many.
const LONGEST_RUN: usize = 64;

/// For each run `first..=last` of `matrices`, at `[first][last]`, the index at which its second factor begins.
fn cheapest_splits(matrices: &[Tensor]) -> Vec<Vec<usize>> {
    let count = matrices.len();
    let size = |matrix: usize, axis: usize| matrices[matrix].sizes()[axis] as f64;
    let (mut costs, mut splits) = (vec![vec![0.0; count]; count], vec![vec![0; count]; count]);
    for first in (0..count).rev() {
        for last in first + 1..count {
            let cost = |split: usize| {
                costs[first][split - 1] + costs[split][last] + size(first, 0) * size(split, 0) * size(last, 1)
            };
            let best = (first + 1..=last).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(last);
            (costs[first][last], splits[first][last]) = (cost(best), best);
        }
    }
    splits
}

fn multiply_run(matrices: &[Tensor], splits: &[Vec<usize>], first: usize, last: usize) -> Result<Tensor> {
    if first == last {
        return Ok(matrices[first].clone());
    }
    let split = splits[first][last];
    multiply_run(matrices, splits, first, split - 1)?.mm(&multiply_run(matrices, splits, split, last)?)
}

fn multiply_chain(matrices: &[Tensor]) -> Result<Tensor> {
    matrices.iter().try_for_each(|matrix| check::rank(matrix, 2, "each matrix"))?;
    matrices.windows(2).try_for_each(|pair| check_factors(&pair[0], &pair[1]))?;
    let runs = matrices.chunks(LONGEST_RUN).map(|run| multiply_run(run, &cheapest_splits(run), 0, run.len() - 1));
    match &runs.collect::<Result<Vec<_>>>()?[..] {
        [product] => Ok(product.clone()),
        products => multiply_chain(products),
    }
}

/// The product of one or more matrices, multiplied in the order that costs least.
#[op(out)]
pub fn chain_matmul(matrices: &[Tensor]) -> Result<Tensor> {
    ensure!(!matrices.is_empty(), Argument, "there are no matrices to multiply");
    let product = multiply_chain(matrices)?;
    if matrices.len() == 1 { product.copied() } else { Ok(product) }
}

/// The product of two or more matrices, multiplied in the order that costs least. The first and the last may be
/// vectors.
#[op(out)]
pub fn linalg_multi_dot(tensors: &[Tensor]) -> Result<Tensor> {
    let [first, inner @ .., last] = tensors else {
        bail!(Argument, "at least 2 tensors are needed, not {}", tensors.len())
    };
    let as_matrix = |end: &Tensor, dim| if end.rank() == 1 { end.unsqueeze(dim) } else { Ok(end.clone()) };
    let product = multiply_chain(&[&[as_matrix(first, 0)?], inner, &[as_matrix(last, 1)?]].concat())?;
    product.view(&[&first.sizes()[..first.rank() - 1], &last.sizes()[1..]].concat())
}
