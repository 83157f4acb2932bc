//! Random programs give the same compiled, lazily and mapped as they do one call at a time.

mod programs;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use programs::Dice;
use tenon_engine::autograd::{Graph, grad};
use tenon_engine::plan::{Compiled, Passes, lazy, vmap};
use tenon_engine::{DType, Result, Tensor, ops};

/// `TENON_TEST_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TENON_TEST_SEEDS").map_or(120, |count| count.parse().unwrap())
}

/// Two arguments, which may share storage, and two tensors to close over. Only their values depend on `round`.
fn tensors(seed: u64, round: u64) -> Vec<Tensor> {
    let (mut dice, mut values) = (Dice(!seed), Dice(seed << 8 | round));
    let shape = dice.shape();
    let first = match dice.below(3) {
        0 => values.tensor(&[&[3], &shape[..]].concat(), DType::F32).select(0, round as i64 % 3).unwrap(),
        _ => values.tensor(&shape, DType::F32),
    };
    let second = match dice.below(6) {
        0 => first.clone(),
        1 => first.slice_with(-1, None, None, -1).unwrap(),
        2 => values
            .tensor(&Vec::from_iter(shape.iter().rev().copied()), DType::F32)
            .permute(&Vec::from_iter((0..shape.len() as i64).rev()))
            .unwrap(),
        _ => values.tensor(&shape, dice.pick(&[DType::F32, DType::F32, DType::F64, DType::I32])),
    };
    vec![first, second, values.tensor(&shape, DType::F32), values.tensor(&shape[shape.len() - 1..], DType::F32)]
}

#[track_caller]
fn assert_same(ours: &[Tensor], expected: &[Tensor], what: &str) {
    assert_eq!(format!("{ours:?}"), format!("{expected:?}"), "{what}");
    for (index, (ours, expected)) in ours.iter().zip(expected).enumerate() {
        assert!(ours.to_vec::<f64>().unwrap() == expected.to_vec::<f64>().unwrap(), "{what}, tensor {index}");
    }
}

/// All of them, and two that take turns among none, all but each, and each alone.
fn choices_of_passes(seed: u64) -> [Passes; 3] {
    let without = Passes::names().map(|name| Passes::matching(|other| other != name));
    let alone = Passes::names().map(|name| Passes::matching(|other| other == name));
    let others: Vec<_> = [Passes::NONE].into_iter().chain(without).chain(alone).collect();
    let turn = |offset: usize| others[(2 * seed as usize + offset) % others.len()];
    [Passes::matching(|_| true), turn(0), turn(1)]
}

#[test]
fn a_replay_reads_and_writes_as_the_body_would() {
    for seed in seeds() {
        for passes in choices_of_passes(seed) {
            let held = tensors(seed, 0).split_off(2);
            let runs = Arc::new(AtomicUsize::new(0));
            let (closed_over, counter) = (held.clone(), runs.clone());
            let body = move |arguments: &[Tensor]| {
                counter.fetch_add(1, Relaxed);
                programs::run(seed, true, &[arguments, &closed_over].concat())
            };
            let compiled = Compiled::with_passes(body, true, passes);
            let their_held = tensors(seed, 0).split_off(2);
            for round in 0..3 {
                let (ours, theirs) = (tensors(seed, round), tensors(seed, round));
                let results = compiled.call(&ours[..2]).unwrap();
                let expected = programs::run(seed, true, &[&theirs[..2], &their_held].concat()).unwrap();
                let what = format!("seed {seed}, round {round}, {passes:?}");
                assert_same(
                    &[&results, &ours[..2], &held].concat(),
                    &[&expected, &theirs[..2], &their_held].concat(),
                    &what,
                );
                // The host changes a weight between calls.
                [&held[0], &their_held[0]].iter().for_each(|tensor| tensor.copy_(&ours[2]).unwrap());
            }
            assert_eq!(runs.load(Relaxed), 1, "seed {seed}");
        }
    }
}

#[test]
fn lazy_programs_give_the_same_whatever_is_read_first() {
    for seed in seeds() {
        let (ours, theirs) = (tensors(seed, 0), tensors(seed, 0));
        let mut results = [lazy(|| programs::run(seed, true, &ours)).unwrap(), ours.clone()].concat();
        let mut expected = [programs::run(seed, true, &theirs).unwrap(), theirs.clone()].concat();
        // This write is not deferred, and must not be seen by what is.
        [&ours[3], &theirs[3]].iter().for_each(|tensor| tensor.fill_(seed % 3).unwrap());
        results.rotate_left(seed as usize % 7);
        expected.rotate_left(seed as usize % 7);
        assert_same(&results, &expected, &format!("seed {seed}"));
    }
}

/// The outputs, and then the gradients of some of them.
fn with_gradients(seed: u64, outputs: Vec<Tensor>, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    let used = outputs.iter().take(1 + seed as usize % 3).filter(|output| output.requires_grad());
    let (used, seeds): (Vec<_>, Vec<_>) =
        used.map(|x| (x.clone(), Some(Dice(seed).tensor(x.sizes(), x.dtype())))).unzip();
    let gradients = grad(&used, &seeds, inputs, Graph::Free)?;
    let dense =
        gradients.into_iter().zip(inputs).map(|(gradient, input)| gradient.unwrap_or(input.zeros_like().unwrap()));
    Ok(outputs.into_iter().chain(dense).collect())
}

/// Gradients are shared among equal extremes, so they are not whole.
#[track_caller]
fn assert_close(ours: &[Tensor], expected: &[Tensor], what: &str) {
    assert_eq!(format!("{ours:?}"), format!("{expected:?}"), "{what}");
    for (index, (ours, expected)) in ours.iter().zip(expected).enumerate() {
        let (ours, expected) = (ours.to_vec::<f64>().unwrap(), expected.to_vec::<f64>().unwrap());
        let tolerance = 1e-5 * expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
        assert!(ours.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance), "{what}, tensor {index}");
    }
}

fn leaves(shape: &[i64], dice: &mut Dice) -> [Tensor; 2] {
    [(); 2].map(|()| dice.tensor(shape, DType::F32)).map(|leaf| leaf.set_requires_grad(true).map(|()| leaf).unwrap())
}

#[test]
fn gradients_flow_through_a_replay() {
    for seed in seeds() {
        let mut dice = Dice(!seed);
        let shape = dice.shape();
        let held = leaves(&shape, &mut dice);
        let closed_over = held.clone();
        let body = move |arguments: &[Tensor]| programs::run(seed, false, &[arguments, &closed_over].concat());
        let compiled = Compiled::with_passes(body.clone(), true, Passes::matching(|_| true));
        for round in 0..3 {
            let mut arguments = leaves(&shape, &mut dice);
            if round == seed % 4 {
                arguments[0] = held[1].clone();
            }
            let inputs = [&arguments[..], &held].concat();
            let ours = with_gradients(seed + round, compiled.call(&arguments).unwrap(), &inputs).unwrap();
            let expected = with_gradients(seed + round, body(&arguments).unwrap(), &inputs).unwrap();
            assert_close(&ours, &expected, &format!("seed {seed}, round {round}"));
        }
    }
}

#[test]
fn vmap_agrees_with_a_loop() {
    for seed in seeds() {
        let mut dice = Dice(!seed);
        let shape = dice.shape();
        let [shared, held] = leaves(&shape, &mut dice);
        let count = 2 + dice.below(3) as i64;
        let dim = dice.below(shape.len() + 1);
        let [batch, _] = leaves(&[&shape[..dim], &[count], &shape[dim..]].concat(), &mut dice);
        let inputs = [batch.clone(), shared.clone(), held.clone()];
        let dim = dim as i64;
        // It writes only to copies, so that it can be batched.
        let body = move |arguments: &[Tensor]| {
            let copies = arguments.iter().chain([&held]).map(Tensor::copied).collect::<Result<Vec<_>>>()?;
            programs::run(seed, seed % 2 == 0, &copies)
        };
        let samples: Vec<_> =
            (0..count).map(|index| body(&[batch.select(dim, index).unwrap(), shared.clone()]).unwrap()).collect();
        let stacked = (0..3)
            .map(|output| ops::stack(&Vec::from_iter(samples.iter().map(|sample| sample[output].clone()))).unwrap());
        let expected: Vec<_> = stacked.collect();
        let ours = vmap(body, &[Some(dim), None], &[])(&inputs[..2]).unwrap();
        assert_same(&ours, &expected, &format!("seed {seed}"));
        // A program may have overwritten what its gradient needs.
        if let (Ok(ours), Ok(expected)) = (with_gradients(2, ours, &inputs), with_gradients(2, expected, &inputs)) {
            assert_close(&ours, &expected, &format!("seed {seed}"));
        } else {
            assert!(seed % 2 == 0, "seed {seed}");
        }
    }
}

/// More live values than there are vector registers, and more operands than there are general ones.
#[test]
fn a_wide_expression_gives_the_same_bits() {
    let body = |terms: &[Tensor]| {
        let factor = |(index, pair): (usize, &[Tensor])| {
            pair[0].mul(&pair[1])?.add_with(&pair[0].abs()?.sqrt()?, 0.3 * index as f64)
        };
        let factors = terms.chunks(2).enumerate().map(factor).collect::<Result<Vec<_>>>()?;
        let mut total = factors[0].pow_scalar(3)?;
        for factor in factors[1..].iter().rev() {
            total = (total.neg()? / factor.abs()?.add_scalar(0.5)?.rsqrt()?)?
                .clamp_with(Some((-9).into()), Some(9.into()))?;
        }
        Ok(vec![total.relu()?, total.reciprocal()?])
    };
    let sums = |terms: &[Tensor]| {
        let products = terms.chunks(2).map(|pair| &pair[0] * &pair[1]).collect::<Result<Vec<_>>>()?;
        let total = products.iter().rev().try_fold(terms[0].clone(), |total, product| total + product)?;
        Ok(vec![total.sum_dims(Some(&[1]))?])
    };
    for columns in [1, 7, 8, 16, 17, 31, 100, 3000] {
        let mut dice = Dice(columns as u64);
        let shapes: [&[i64]; 3] = [&[5, columns], &[5, 1], &[columns]];
        let mut terms = |count: usize| {
            Vec::from_iter((0..count).map(|index| dice.tensor(shapes[index % 2 * (1 + index / 2 % 2)], DType::F32)))
        };
        let compiled =
            [Compiled::with_passes(body, true, Passes::usual()), Compiled::with_passes(sums, true, Passes::usual())];
        for _ in 0..2 {
            let (few, many) = (terms(24), terms(80));
            assert_same(&compiled[0].call(&few).unwrap(), &body(&few).unwrap(), &format!("{columns} columns"));
            assert_same(&compiled[1].call(&many).unwrap(), &sums(&many).unwrap(), &format!("sums of {columns}"));
        }
    }
}

#[test]
fn a_fused_mean_does_not_overflow_on_its_way() {
    let compiled =
        Compiled::with_passes(|x: &[Tensor]| Ok(vec![x[0].abs()?.mean_dims(Some(&[1]))?]), true, Passes::usual());
    for columns in [3, 64, 8192] {
        let huge = [ops::full(&[2, columns], 2f64.powi(127)).unwrap()];
        for _ in 0..2 {
            assert_eq!(compiled.call(&huge).unwrap()[0].to_vec::<f64>().unwrap(), [2f64.powi(127); 2]);
        }
    }
}
