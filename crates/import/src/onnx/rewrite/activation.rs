//! Activations that gate their input: `x` times a function of `x`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tenon_io::onnx::Node;

use super::Patch;
use super::survey::{Survey, either, inputs, is_about, whole};

/// No activation is a longer product.
const DEEPEST: usize = 4;
/// Of the cube, in GELU's approximation.
const CUBIC_COEFFICIENT: f64 = 0.044715;

/// A product, however its multiplications are ordered.
struct Product<'a> {
    coefficient: f64,
    factors: Vec<&'a str>,
}

impl<'a> Product<'a> {
    /// `atom` is not taken apart.
    fn of(survey: &Survey<'a>, name: &'a str, atom: &str) -> Product<'a> {
        let mut product = Product { coefficient: 1.0, factors: Vec::new() };
        product.multiply(survey, name, atom, DEEPEST);
        product
    }

    fn multiply(&mut self, survey: &Survey<'a>, name: &'a str, atom: &str, depth: usize) {
        let maker = survey.any_maker(name).filter(|_| name != atom && depth > 0);
        let by_number = |operator| {
            let [base, number] = inputs(maker?, operator)?;
            Some((base, survey.number(number)?))
        };
        if let Some(number) = survey.number(name) {
            self.coefficient *= number;
        } else if let Some(factors) = maker.and_then(|maker| inputs::<2>(maker, "Mul")) {
            factors.into_iter().for_each(|factor| self.multiply(survey, factor, atom, depth - 1));
        } else if let Some((dividend, divisor)) = by_number("Div") {
            self.coefficient /= divisor;
            self.multiply(survey, dividend, atom, depth - 1);
        } else if let Some((base, 3.0)) = by_number("Pow") {
            self.factors.extend([base; 3]);
        } else {
            self.factors.push(name);
        }
    }

    fn is(&self, coefficient: f64, factors: &[&str]) -> bool {
        is_about(self.coefficient, coefficient) && self.factors == factors
    }

    /// The other of two factors.
    fn beside(&self, factor: &str) -> Option<&'a str> {
        either(self.factors[..].try_into().ok()?, |one, other| (one == factor).then_some(other))
    }
}

/// `x/2 × (1 + erf(x/√2))`, or the same with `tanh(√(2/π) × (x + 0.044715 x³))`.
pub(super) fn gelu(survey: &Survey<'_>, node: &Node) -> Option<Patch> {
    let [a, b] = inputs(node, "Mul")?;
    let output = node.outputs.first()?;
    let inner = |name| survey.operands::<2>(name, "Mul").into_iter().flatten();
    let mut candidates = [a, b].into_iter().chain(inner(a)).chain(inner(b));
    candidates.find_map(|x| {
        let product = Product::of(survey, output, x);
        let gate = product.beside(x).filter(|_| product.coefficient == 0.5)?;
        let curve = either(survey.operands(gate, "Add")?, |curve, one| (survey.number(one)? == 1.0).then_some(curve))?;
        let operator =
            if is_erf_of(survey, curve, x) { "Gelu" } else { tanh_of(survey, curve, x).map(|()| "GeluTanh")? };
        Some(vec![whole(operator, &[x], node)])
    })
}

fn is_erf_of(survey: &Survey<'_>, curve: &str, x: &str) -> bool {
    survey.operands(curve, "Erf").is_some_and(|[scaled]| Product::of(survey, scaled, x).is(FRAC_1_SQRT_2, &[x]))
}

fn tanh_of(survey: &Survey<'_>, curve: &str, x: &str) -> Option<()> {
    let [scaled] = survey.operands(curve, "Tanh")?;
    let Product { coefficient, factors } = Product::of(survey, scaled, x);
    let [sum] = factors.try_into().ok().filter(|_| is_about(coefficient, FRAC_2_SQRT_PI * FRAC_1_SQRT_2))?;
    either(survey.operands(sum, "Add")?, |linear, cubic| {
        (linear == x && Product::of(survey, cubic, x).is(CUBIC_COEFFICIENT, &[x; 3])).then_some(())
    })
}

/// `x × sigmoid(x)`.
pub(super) fn silu(survey: &Survey<'_>, node: &Node) -> Option<Patch> {
    let is_gate = |x, gate| survey.sole_operands(gate, "Sigmoid") == Some([x]);
    either(inputs(node, "Mul")?, |x, gate| is_gate(x, gate).then(|| vec![whole("Silu", &[x], node)]))
}
