//! Einstein's notation for sums of products.

use super::contraction::{Contraction, Label};
use crate::ops::prelude::*;

/// A letter's label is its position here. The dimensions under an ellipsis have the labels that follow.
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The part of an equation that stands for one tensor.
struct Subscripts {
    letters: Vec<Label>,
    /// How many letters come before the ellipsis.
    ellipsis: Option<usize>,
}

impl Subscripts {
    fn parse(text: &str) -> Result<Subscripts> {
        let labels = |part: &str| -> Result<Vec<Label>> {
            let stray = |symbol| error!(Argument, "{symbol:?} in {text:?} is not a letter or part of a single \"...\"");
            let symbols = part.chars().filter(|&symbol| symbol != ' ');
            symbols.map(|symbol| LETTERS.find(symbol).ok_or_else(|| stray(symbol))).collect()
        };
        let Some((before, after)) = text.split_once("...") else {
            return Ok(Subscripts { letters: labels(text)?, ellipsis: None });
        };
        let before = labels(before)?;
        Ok(Subscripts { ellipsis: Some(before.len()), letters: [before, labels(after)?].concat() })
    }

    /// How many dimensions of `operand` lie under the ellipsis.
    fn elided(&self, operand: &Tensor) -> Result<usize> {
        let count = self.letters.len();
        let rank = operand.rank();
        let fit = count == rank || count < rank && self.ellipsis.is_some();
        ensure!(fit, Shape, "the equation gives {count} subscripts to {operand:?}");
        Ok(rank - count)
    }

    /// A label for each dimension, if the ellipsis covers `elided`. Those count from the right, as in broadcasting.
    fn labels(&self, elided: usize) -> Vec<Label> {
        let mut labels = self.letters.clone();
        if let Some(position) = self.ellipsis {
            labels.splice(position..position, (LETTERS.len()..LETTERS.len() + elided).rev());
        }
        labels
    }
}

/// The subscripts of the result: those of `text`, or else the ellipsis and then the letters that are used once.
fn output_subscripts(text: Option<&str>, operands: &[Subscripts]) -> Result<Subscripts> {
    let mut uses = [0usize; LETTERS.len()];
    operands.iter().flat_map(|operand| &operand.letters).for_each(|&letter| uses[letter] += 1);
    let Some(text) = text else {
        let letters = (0..LETTERS.len()).filter(|&letter| uses[letter] == 1).collect();
        return Ok(Subscripts { letters, ellipsis: Some(0) });
    };
    let output = Subscripts::parse(text)?;
    for (position, &letter) in output.letters.iter().enumerate() {
        let name = &LETTERS[letter..=letter];
        ensure!(uses[letter] > 0, Argument, "the output subscript {name} belongs to no operand");
        ensure!(!output.letters[..position].contains(&letter), Argument, "the output subscript {name} is repeated");
    }
    Ok(output)
}

/// Sums of products in Einstein's notation, such as `"...ij,...jk->...ik"`. Without `->` the result has the letters
/// that are used once, sorted. Operands are multiplied in a cheap order, unless `path` gives a pair of positions for
/// each step: those two leave the list, and their product joins its end.
#[op]
pub fn einsum(equation: &str, tensors: &[Tensor], #[default(None)] path: Option<&[i64]>) -> Result<Tensor> {
    let (left, right) = equation.split_once("->").map_or((equation, None), |(left, right)| (left, Some(right)));
    let operands = left.split(',').map(Subscripts::parse).collect::<Result<Vec<_>>>()?;
    let (expected, given) = (operands.len(), tensors.len());
    ensure!(expected == given, Argument, "the equation {equation:?} has {expected} operands, but {given} were given");

    let mut labelled = Vec::new();
    let mut most_elided = 0;
    for (subscripts, tensor) in operands.iter().zip(tensors) {
        let elided = subscripts.elided(tensor)?;
        most_elided = most_elided.max(elided);
        labelled.push((tensor, subscripts.labels(elided)));
    }
    let output = output_subscripts(right, &operands)?.labels(most_elided);
    let is_plain_sum = matches!(&labelled[..], [(_, labels)] if labels.iter().any(|label| !output.contains(label)));
    let result = Contraction::new(labelled, output)?.evaluate(path)?;
    // A sum over sizes of 1 has come out as a view, but like any sum it must copy, and widen integers.
    match is_plain_sum && result.storage().is_same(tensors[0].storage()) {
        true => result.unsqueeze(0)?.sum_dims(Some(&[0])),
        false => Ok(result),
    }
}
