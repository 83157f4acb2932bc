//! Losses against the index of a class.
//!
//! Every kernel's second input is the targets, as i64, and its third, if given, a weight for each class.

use tenon_core::{Element, Inputs, Kernel, Nature, Output, Result, ensure, split, with_dtype};

use super::pointwise::weigh;
use crate::real::{Real, largest, sums};
use crate::{parallel, vectorized};

/// An exponential costs about this many additions.
const EXP_COST: usize = 8;

struct Targets<'a, T> {
    indices: &'a [i64],
    weights: Option<&'a [T]>,
    classes: usize,
    ignored: i64,
}

impl<'a, T: Real> Targets<'a, T> {
    fn new(inputs: &Inputs<'a>, classes: usize, ignored: i64) -> Self {
        let ([_, indices], [weights]) = inputs.named();
        Targets { indices: indices.slice(), weights: weights.map(|given| given.slice()), classes, ignored }
    }

    /// A sample's class and its weight, unless it is ignored.
    #[inline(always)]
    fn get(&self, sample: usize) -> Result<Option<(usize, T)>> {
        let class = self.indices[sample];
        let classes = self.classes;
        if class == self.ignored {
            return Ok(None);
        }
        ensure!((0..classes as i64).contains(&class), Index, "target {class} is out of range for {classes} classes");
        Ok(Some((class as usize, self.weights.map_or(T::one(), |weights| weights[class as usize]))))
    }
}

/// From `[samples, classes, ..]`: minus the weighted element at each target, and that weight. Both are zero for an
/// ignored target.
#[derive(Clone, Debug, PartialEq)]
pub struct PickClass {
    pub ignored: i64,
}

impl Kernel for PickClass {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [_, classes, positions] = inputs[0].around(1);
        with_dtype!(inputs[0].dtype(), T in floats => {
            let input = inputs[0].slice::<T>();
            let targets = Targets::<T>::new(inputs, classes, self.ignored);
            let [losses, weights] = split(outputs).each_mut().map(Output::slice_mut::<T>);
            parallel::rows(losses.len(), 4, (losses, weights), |samples, (losses, weights)| {
                let (mut image, mut position) = (samples.start / positions, samples.start % positions);
                for (sample, (loss, used)) in samples.zip(losses.iter_mut().zip(weights)) {
                    let at = |class: usize| (image * classes + class) * positions + position;
                    let picked = targets.get(sample)?.map(|(class, weight)| (weigh(weight, -input[at(class)]), weight));
                    (*loss, *used) = picked.unwrap_or_default();
                    (image, position) = if position + 1 == positions { (image + 1, 0) } else { (image, position + 1) };
                }
                Ok(())
            })
        })
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

/// The transpose of [`PickClass`]: zeros, but for minus each weighted input at its target.
#[derive(Clone, Debug, PartialEq)]
pub struct SpreadClass {
    pub ignored: i64,
}

impl Kernel for SpreadClass {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [samples, classes, positions] = outputs[0].around(1);
        let len = classes * positions;
        with_dtype!(inputs[0].dtype(), T in floats => {
            let values = inputs[0].slice::<T>();
            let targets = Targets::<T>::new(inputs, classes, self.ignored);
            parallel::rows(if len == 0 { 0 } else { samples }, len, outputs[0].slice_mut::<T>(), |samples, output| {
                for (sample, output) in samples.zip(output.chunks_exact_mut(len)) {
                    output.fill(0.0);
                    for (position, index) in (sample * positions..).take(positions).enumerate() {
                        if let Some((class, weight)) = targets.get(index)? {
                            output[class * positions + position] = -values[index] * weight;
                        }
                    }
                }
                Ok(())
            })
        })
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

/// From logits as `[samples, classes]`: each sample's loss and weight, and its largest logit beside the logarithm
/// of its exponentials' sum relative to that. The probabilities are never stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CrossEntropy {
    pub ignored: i64,
    /// The part of the target's probability that is spread evenly over all the classes.
    pub smoothing: f64,
}

impl Kernel for CrossEntropy {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.forward::<T>(inputs, outputs))
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

/// The logits' gradient. The fourth input is the last output of [`CrossEntropy`], and the fifth the losses' gradient.
#[derive(Clone, Debug, PartialEq)]
pub struct CrossEntropyBackward(pub CrossEntropy);

impl Kernel for CrossEntropyBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.0.backward::<T>(inputs, outputs[0].slice_mut()))
    }
}

impl CrossEntropy {
    /// The probability that the target keeps, and the one that every class gets.
    fn shares<T: Real>(self, classes: usize) -> (T, T) {
        ((1.0 - self.smoothing).cast(), (self.smoothing / classes as f64).cast())
    }

    fn forward<T: Real>(self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let logits = inputs[0].slice::<T>();
        let classes = inputs[0].size(1);
        let targets = Targets::<T>::new(inputs, classes, self.ignored);
        let (kept, spread) = self.shares::<T>(classes);
        let [losses, weights, totals] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        let outputs = (losses, weights, totals.as_chunks_mut::<2>().0);
        parallel::rows(targets.indices.len(), EXP_COST * classes, outputs, |samples, (losses, weights, totals)| {
            vectorized!({
                for (index, sample) in samples.enumerate() {
                    let Some((class, weight)) = targets.get(sample)? else {
                        (losses[index], weights[index], totals[index]) = Default::default();
                        continue;
                    };
                    let logits = &logits[sample * classes..][..classes];
                    let top = largest(logits);
                    let log_total = sums(
                        [logits],
                        #[inline(always)]
                        |[x]| [(x - top).exp_share()],
                    )[0]
                    .ln();
                    // Halves are exact, and their difference cannot overflow.
                    let half = 0.5.cast::<T>();
                    let surprise = |share: T, x: T| weigh(share + share, half * log_total - (half * x - half * top));
                    let mut loss = surprise(kept * weight, logits[class]);
                    if self.smoothing > 0.0 {
                        let [surprises] = match targets.weights {
                            Some(weights) => sums([logits, weights], |[x, weight]| [surprise(spread * weight, x)]),
                            None => sums([logits], |[x]| [surprise(spread, x)]),
                        };
                        loss += surprises;
                    }
                    (losses[index], weights[index], totals[index]) = (loss, weight, [top, log_total]);
                }
                Ok(())
            })
        })
    }

    fn backward<T: Real>(self, inputs: &Inputs<'_>, output: &mut [T]) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let logits = inputs[0].slice::<T>();
        let classes = inputs[0].size(1);
        let targets = Targets::<T>::new(inputs, classes, self.ignored);
        let (kept, spread) = self.shares::<T>(classes);
        let ([_logits, _targets], [_weights, Some(totals), Some(grads)]) = inputs.named() else {
            unreachable!("only the weights are optional")
        };
        let totals = totals.slice::<T>().as_chunks::<2>().0;
        let grads = grads.slice::<T>();
        let all_weights = targets.weights.map_or((classes as f64).cast(), |weights| sums([weights], |x| x)[0]);
        parallel::rows(grads.len(), EXP_COST * classes, output, |samples, output| {
            vectorized!({
                for (sample, output) in samples.zip(output.chunks_exact_mut(classes)) {
                    let Some((class, weight)) = targets.get(sample)? else {
                        output.fill(T::zero());
                        continue;
                    };
                    let ([top, log_total], grad) = (totals[sample], grads[sample]);
                    let scale = grad * (kept * weight + spread * all_weights);
                    for (result, &x) in output.iter_mut().zip(&logits[sample * classes..]) {
                        *result = scale * (x - top - log_total).exp_share();
                    }
                    output[class] -= grad * kept * weight;
                    match targets.weights {
                        _ if self.smoothing == 0.0 => {}
                        Some(weights) => output.iter_mut().zip(weights).for_each(|(dx, &w)| *dx -= grad * spread * w),
                        None => output.iter_mut().for_each(|dx| *dx -= grad * spread),
                    }
                }
                Ok(())
            })
        })
    }
}
