//! Sums of products of tensors whose dimensions have labels, worked out a pair at a time by matrix products.

use crate::ops::prelude::*;

/// Dimensions with the same label are indexed together. Labels are below [`LABELS`].
pub(super) type Label = usize;

/// A set of labels, as a bit for each.
type Set = u128;

const LABELS: usize = Set::BITS as usize;
/// The search for the next pair takes quadratic time, so it looks at only this many terms.
const CANDIDATES: usize = 32;

fn set_of(labels: &[Label]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

fn has(set: Set, label: Label) -> bool {
    set >> label & 1 == 1
}

/// A tensor with a different label on each dimension, none of which has size 1. So nothing needs broadcasting.
struct Term {
    tensor: Tensor,
    labels: Vec<Label>,
}

impl Term {
    fn new(tensor: &Tensor, mut labels: Vec<Label>) -> Result<Term> {
        let mut tensor = tensor.clone();
        let first_of = |labels: &[Label], axis: usize| labels[..axis].iter().position(|&label| label == labels[axis]);
        while let Some((first, second)) = (0..labels.len()).find_map(|axis| Some((first_of(&labels, axis)?, axis))) {
            let (size, other) = (tensor.sizes()[first], tensor.sizes()[second]);
            ensure!(size == other, Shape, "one operand repeats a subscript over the sizes {size} and {other}");
            tensor = tensor.diagonal_with(0, first as i64, second as i64)?;
            labels.remove(second);
            labels[first..].rotate_left(1);
        }
        let mut sizes = tensor.sizes().iter();
        labels.retain(|_| sizes.next() != Some(&1));
        Ok(Term { tensor: if labels.len() < tensor.rank() { tensor.squeeze()? } else { tensor }, labels })
    }

    fn set(&self) -> Set {
        set_of(&self.labels)
    }

    fn labels_in(&self, set: Set) -> Vec<Label> {
        self.labels.iter().copied().filter(|&label| has(set, label)).collect()
    }

    /// Sums over the labels that are not `kept`.
    fn reduced(self, kept: Set) -> Result<Term> {
        let dims: Dims = (0..).zip(&self.labels).filter(|&(_, &label)| !has(kept, label)).map(|(dim, _)| dim).collect();
        if dims.is_empty() {
            return Ok(self);
        }
        Ok(Term { tensor: self.tensor.sum_dims(Some(&dims))?, labels: self.labels_in(kept) })
    }

    /// The tensor with a dimension for each group of labels. A label that it lacks counts as a size of 1.
    fn grouped<'a>(&self, groups: impl Iterator<Item = &'a [Label]>) -> Result<Tensor> {
        let (mut order, mut sizes) = (Dims::new(), Dims::new());
        for group in groups {
            let axes = group.iter().filter_map(|label| self.labels.iter().position(|own| own == label));
            order.extend(axes.clone().map(|axis| axis as i64));
            sizes.push(axes.map(|axis| self.tensor.sizes()[axis]).product());
        }
        self.tensor.permute(&order)?.reshape(&sizes)
    }
}

pub(super) struct Contraction {
    terms: Vec<Term>,
    output: Vec<Label>,
    sizes: [i64; LABELS],
    /// How many of the terms and the output have each label.
    uses: [usize; LABELS],
}

impl Contraction {
    /// There is at least one operand. Each label of `output` is there once, and is among the operands'.
    pub fn new<'a>(operands: impl IntoIterator<Item = (&'a Tensor, Vec<Label>)>, output: Vec<Label>) -> Result<Self> {
        let mut whole = Contraction { terms: Vec::new(), output, sizes: [1; LABELS], uses: [0; LABELS] };
        whole.output.iter().for_each(|&label| whole.uses[label] += 1);
        for (tensor, labels) in operands {
            let term = Term::new(tensor, labels)?;
            for (&label, &size) in term.labels.iter().zip(term.tensor.sizes()) {
                let known = std::mem::replace(&mut whole.sizes[label], size);
                ensure!(
                    known == 1 || known == size,
                    Shape,
                    "the size {size} in {tensor:?} is {known} in an earlier operand"
                );
            }
            whole.push(term);
        }
        Ok(whole)
    }

    /// `path` has a pair of positions for each step. Those terms leave the list, and their product joins its end.
    pub fn evaluate(mut self, path: Option<&[i64]>) -> Result<Tensor> {
        let steps = self.terms.len() - 1;
        // PyTorch gives a single operand the path `[0]`.
        let path = path.filter(|_| steps > 0);
        if let Some(path) = path {
            ensure!(path.len() == 2 * steps, Argument, "the path {path:?} must have {} entries", 2 * steps);
        }
        for step in 0..steps {
            let (first, second) = match path {
                Some(path) => self.given_pair(path[2 * step], path[2 * step + 1])?,
                None => self.cheapest_pair(),
            };
            let (right, left) = (self.take(second), self.take(first));
            let product = self.multiply(left, right)?;
            self.push(product);
        }
        self.take(0).reduced(set_of(&self.output))?.grouped(self.output.chunks(1))
    }

    fn push(&mut self, term: Term) {
        term.labels.iter().for_each(|&label| self.uses[label] += 1);
        self.terms.push(term);
    }

    fn take(&mut self, position: usize) -> Term {
        let term = self.terms.remove(position);
        term.labels.iter().for_each(|&label| self.uses[label] -= 1);
        term
    }

    fn given_pair(&self, a: i64, b: i64) -> Result<(usize, usize)> {
        let first = a.min(b);
        let second = a.max(b);
        let count = self.terms.len() as i64;
        ensure!(
            0 <= first && first < second && second < count,
            Argument,
            "the path pairs {a} with {b} of {count} terms"
        );
        Ok((first as usize, second as usize))
    }

    /// The pair whose product frees the most memory, and of those the one that takes the least work.
    fn cheapest_pair(&self) -> (usize, usize) {
        let price = |&(first, second): &(usize, usize)| {
            let (a, b) = (&self.terms[first], &self.terms[second]);
            let (a_set, b_set) = (a.set(), b.set());
            let (mut work, mut result) = (1i64, 1i64);
            for &label in a.labels.iter().chain(b.labels.iter().filter(|&&label| !has(a_set, label))) {
                work = work.saturating_mul(self.sizes[label]);
                if self.uses[label] > 1 + usize::from(has(a_set & b_set, label)) {
                    result = result.saturating_mul(self.sizes[label]);
                }
            }
            (result - a.tensor.numel() - b.tensor.numel(), work)
        };
        let start = self.terms.len().saturating_sub(CANDIDATES);
        let end = self.terms.len();
        let pairs = (start..end).flat_map(|first| (first + 1..end).map(move |second| (first, second)));
        pairs.min_by_key(price).expect("there are two terms")
    }

    /// The product of two terms that have been taken out, summed over the labels that nothing else has.
    fn multiply(&self, a: Term, b: Term) -> Result<Term> {
        let needed: Set = (0..LABELS).filter(|&label| self.uses[label] > 0).map(|label| 1 << label).sum();
        let shared = a.set() & b.set();
        let (a, b) = (a.reduced(needed | shared)?, b.reduced(needed | shared)?);
        let (batch, summed) = (a.labels_in(shared & needed), a.labels_in(shared & !needed));
        let (rows, columns) = (a.labels_in(!shared), b.labels_in(!shared));
        let labels = [&batch[..], &rows, &columns].concat();
        if summed.is_empty() {
            return Ok(Term { tensor: (a.grouped(labels.chunks(1))? * b.grouped(labels.chunks(1)))?, labels });
        }
        let mut left = a.grouped(batch.chunks(1).chain([&rows[..], &summed]))?;
        let mut right = b.grouped(batch.chunks(1).chain([&summed[..], &columns]))?;
        if left.dtype().is_integer() && right.dtype().is_integer() {
            // An earlier sum may have widened one of them.
            let dtype = common_dtype(&[&left, &right])?;
            (left, right) = (left.to_dtype(dtype)?, right.to_dtype(dtype)?);
        }
        let sizes: Dims = labels.iter().map(|&label| self.sizes[label]).collect();
        Ok(Term { tensor: left.matmul(&right)?.view(&sizes)?, labels })
    }
}
