//! Every pointwise function, at ordinary and extreme values. A function is tested here by being declared.

use tenon_core::{DType, Device, Scalar, c128};
use tenon_cpu::pointwise::{MAX_OPERANDS, MAX_PARAMETERS, MAXIMUM_NUMBER, MINIMUM_NUMBER, Map};
use tenon_cuda::fused::{Builder, Translated, functions};

use crate::harness::{Array, Dice, GPU, run};

/// CUDA's maths is within 4 roundings, but for `tgamma`'s 10, and the CPU's within 7.
const ROUNDINGS: f64 = 16.0;
/// So many functions share a kernel.
const GROUP: usize = 24;
/// The first of each is whole, as the order of `polygamma` is.
const PARAMETERS: [[f64; MAX_PARAMETERS]; 2] = [[2.0, 3.0, 0.75], [0.0, 0.875, -1.5]];

/// A value for each operand.
type Point = [Scalar; MAX_OPERANDS];

#[test]
fn in_f32() {
    check_all(DType::F32, &reals(f32::MAX.into(), f32::MIN_POSITIVE.into()));
}

#[test]
fn in_f64() {
    check_all(DType::F64, &reals(f64::MAX, f64::MIN_POSITIVE));
}

#[test]
fn in_halves() {
    check_all(DType::F16, &reals(65504.0, 2f64.powi(-14)));
    check_all(DType::BF16, &reals(3e38, f32::MIN_POSITIVE.into()));
}

#[test]
fn in_c64() {
    check_all(DType::C64, &complexes(f32::MAX.into(), f32::MIN_POSITIVE.into()));
}

#[test]
fn in_c128() {
    check_all(DType::C128, &complexes(f64::MAX, f64::MIN_POSITIVE));
}

#[test]
fn in_integers() {
    let near = |edge: i64| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)];
    let edges = [0, 8, 64, 128, -128, 1 << 15, 1 << 32, i64::MIN].into_iter().flat_map(near).chain([-2, 2, 3, -7]);
    let edges = Vec::from_iter(edges.map(Scalar::from));
    for dtype in [DType::I8, DType::I64, DType::U16, DType::U64] {
        check_all(dtype, &edges);
    }
}

#[test]
fn in_bool() {
    check_all(DType::Bool, &[false.into(), true.into()]);
}

fn reals(largest: f64, smallest: f64) -> Vec<Scalar> {
    let far = [smallest / 64.0, smallest, smallest.sqrt() / 8.0, 8.0 * largest.sqrt(), largest, f64::INFINITY];
    // Exponentials leave the range just beyond the logarithm.
    let magnitudes = [0.0, 0.01, 0.5, 1.0, 2.0, 3.0, 13.0, 45.5, largest.ln() + 2.0].into_iter().chain(far);
    magnitudes.flat_map(|x| [x, -x]).chain([f64::NAN]).map(Scalar::from).collect()
}

fn complexes(largest: f64, smallest: f64) -> Vec<Scalar> {
    let huge = 8.0 * largest.sqrt();
    let tiny = smallest / 64.0;
    let infinity = f64::INFINITY;
    let halves = [
        (0.0, 0.0),
        (1.0, 0.0),
        (0.0, 1.0),
        (2.0, -0.0),
        (0.03, -0.02),
        (1.5, 0.75),
        (25.0, -1.0),
        (largest.ln() + 0.25, 0.8),
        (tiny, -tiny),
        (huge, 2.0),
        (largest, largest),
        (infinity, 1.0),
        (0.0, infinity),
    ];
    let values = halves.into_iter().flat_map(|(re, im)| [c128::new(re, im), c128::new(-re, -im)]);
    values.chain([c128::new(f64::NAN, 0.0)]).map(Scalar::from).collect()
}

/// Each pair of `edges` as the first two operands, and then ordinary values.
fn points(dtype: DType, edges: &[Scalar]) -> Vec<Point> {
    let mut dice = Dice(dtype as u64);
    let mut points = Vec::new();
    for (&first, &second) in edges.iter().flat_map(|first| edges.iter().map(move |second| (first, second))) {
        points.push([first, second, edges[dice.below(edges.len())], edges[dice.below(edges.len())]]);
    }
    points.extend(dice.array(dtype, &[128 * MAX_OPERANDS as i64]).elements().as_chunks().0);
    points
}

/// They run backwards, so that a kernel has one lane and so one copy of its code.
fn operands(dtype: DType, points: &[Point]) -> [Array; MAX_OPERANDS] {
    let last = points.len() - 1;
    std::array::from_fn(|operand| {
        let elements = Array::from_fn(dtype, &[points.len() as i64], |index| points[last - index][operand]);
        elements.viewed(&[1, points.len() as i64], &[0, -1], last as i64)
    })
}

/// Checks each function that has a loop of `dtype` itself.
fn check_all(dtype: DType, edges: &[Scalar]) {
    let computes_in = |entry: &&Translated| entry.function.select(dtype).is_some_and(|code| code.operand == dtype);
    let entries = Vec::from_iter(functions().iter().filter(computes_in));
    assert!(!entries.is_empty());
    let points = points(dtype, edges);
    let inputs = operands(dtype, &points);
    let mut faults = Vec::new();
    for (group, parameters) in entries.chunks(GROUP).flat_map(|group| PARAMETERS.map(|values| (group, values))) {
        let map = |entry: &Translated| Map {
            parameters: parameters.map(Scalar::from),
            ..Map::of(entry.function, dtype).expect("it has this dtype")
        };
        let mut builder = Builder::new();
        let loads = inputs.each_ref().map(|_| builder.load(dtype));
        for entry in group {
            let result = builder.apply(&map(entry), &loads[..entry.operand_count()]);
            builder.store(result);
        }
        let blank = |entry: &&Translated| Array::blank(map(entry).code.result, &[1, points.len() as i64]);
        let blanks = Vec::from_iter(group.iter().map(blank));
        let ours = run(GPU, &builder.finish(), &inputs.each_ref().map(Some), &Vec::from_iter(&blanks));
        ours.outcome.unwrap_or_else(|error| panic!("{error}"));
        for (entry, ours) in group.iter().zip(&ours.outputs) {
            let oracle = Oracle { map: map(entry), operand_count: entry.operand_count() };
            let expected = oracle.of(&inputs);
            let answers = points.iter().zip(ours.elements()).zip(expected);
            let wrong = answers.filter(|&((point, ours), expected)| !oracle.accepts(point, ours, expected));
            faults.extend(wrong.take(3).map(|((point, ours), expected)| {
                let operands = &point[..entry.operand_count()];
                format!("{}{operands:?} with {parameters:?} is {ours:?} for {expected:?}", entry.name)
            }));
        }
    }
    assert!(faults.is_empty(), "in {dtype}:\n{}", faults.join("\n"));
}

struct Oracle {
    map: Map,
    operand_count: usize,
}

impl Oracle {
    fn of(&self, inputs: &[Array; MAX_OPERANDS]) -> Vec<Scalar> {
        let output = Array::blank(self.map.code.result, &inputs[0].layout.sizes);
        let done = run(Device::Cpu, &self.map, &inputs.each_ref().map(Some)[..self.operand_count], &[&output]);
        done.outcome.unwrap();
        done.outputs[0].elements()
    }

    /// A result may be some roundings off, and so may the operands that it is exact for: terms that cancel magnify
    /// the roundings within a function as they do those of its operands.
    fn accepts(&self, point: &Point, ours: Scalar, expected: Scalar) -> bool {
        let (epsilon, smallest) = match self.map.code.result.to_real() {
            DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            DType::F64 => (f64::EPSILON, f64::MIN_POSITIVE),
            DType::F16 | DType::BF16 => (0.0, 0.0),
            _ => return ours == expected,
        };
        let (ours, expected): (c128, c128) = (ours.to(), expected.to());
        // Rust does not say which of two zeros `max` and `min` give.
        if [&MAXIMUM_NUMBER, &MINIMUM_NUMBER].contains(&self.map.function) && point[0] == point[1] {
            return ours == expected;
        }
        let rounding = ROUNDINGS * epsilon * size(expected).max(smallest);
        if agree(ours, expected, rounding) {
            return true;
        }
        // Where the magnitude is zero or infinite, only signs and NaN are left to show that the angle is a rounding's.
        if self.map.dtype.is_complex() && size(expected) == 0.0 {
            let shares = Vec::from_iter((-16..=16).map(|step| f64::from(step) / 16.0 * ROUNDINGS * epsilon));
            let mut neighbours = (0..self.operand_count).flat_map(|operand| self.nudged(point, operand, &shares));
            return neighbours.any(|neighbour| agree(ours, neighbour, rounding));
        }
        // Only the side on which the result moves less counts, so that a jump excuses nothing.
        let movement = |operand: usize| {
            let sides = self.nudged(point, operand, &[-ROUNDINGS * epsilon, ROUNDINGS * epsilon]);
            size(sides[0] - expected).min(size(sides[1] - expected))
        };
        agree(ours, expected, rounding + (0..self.operand_count).map(movement).sum::<f64>())
    }

    /// The results when one operand grows by each of these `shares` of itself.
    fn nudged(&self, point: &Point, operand: usize, shares: &[f64]) -> Vec<c128> {
        let points = Vec::from_iter(shares.iter().map(|share| {
            let mut point = *point;
            point[operand] = (point[operand].to::<c128>() * (1.0 + share)).into();
            point
        }));
        self.of(&operands(self.map.dtype, &points)).into_iter().map(Scalar::to).collect()
    }
}

/// Zeros must have the same sign.
fn agree(a: c128, b: c128, bound: f64) -> bool {
    let parts_agree = |a: f64, b: f64| match a == b {
        true => a.is_sign_negative() == b.is_sign_negative(),
        false => a.is_nan() && b.is_nan() || (a - b).abs() <= bound,
    };
    parts_agree(a.re, b.re) && parts_agree(a.im, b.im)
}

/// That of the larger finite part.
fn size(z: c128) -> f64 {
    [z.re, z.im].into_iter().filter(|part| part.is_finite()).map(f64::abs).fold(0.0, f64::max)
}
