//! The hinge loss for samples that belong to several classes.

use tenon_core::{Bool, Element, Inputs, Kernel, Nature, Output, Result, ensure, memory, split, with_dtype};

use crate::parallel;
use crate::real::Real;

/// From scores and lists of classes that end at -1, both `[samples, classes]` with at least one class: each
/// sample's loss, and its slope along each score.
#[derive(Clone, Debug, PartialEq)]
pub struct MultilabelMargin;

impl Kernel for MultilabelMargin {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => run::<T>(inputs, outputs))
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

fn run<T: Real>(inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
    let ([scores, targets], []) = inputs.named();
    let classes = scores.size(1);
    let scores = scores.slice::<T>();
    let targets = targets.slice::<i64>();
    for class in targets {
        ensure!((-1..classes as i64).contains(class), Index, "target {class} is out of range for {classes} classes");
    }
    let [losses, slopes] = split(outputs).each_mut().map(Output::slice_mut::<T>);
    let step = (1.0 / classes as f64).cast::<T>();
    parallel::rows(losses.len(), 8 * classes, (losses, slopes), |samples, (losses, slopes)| {
        let mut is_target = memory::scratch::<Bool>(classes)?;
        // The steps are counted, since a long sum of them would drift.
        let mut steps = memory::scratch::<i64>(classes)?;
        for (sample, (loss, slopes)) in samples.zip(losses.iter_mut().zip(slopes.chunks_exact_mut(classes))) {
            let scores = &scores[sample * classes..][..classes];
            let listed = targets[sample * classes..][..classes].iter().map_while(|&class| usize::try_from(class).ok());
            is_target.fill(false.into());
            listed.clone().for_each(|class| is_target[class] = true.into());
            steps.fill(0);
            let mut total = 0.0;
            for target in listed {
                for other in (0..classes).filter(|&class| !is_target[class].get()) {
                    let shortfall = T::one() - scores[target] + scores[other];
                    if shortfall > T::zero() {
                        total += shortfall.cast::<f64>();
                        steps[target] -= 1;
                        steps[other] += 1;
                    }
                }
            }
            *loss = (total / classes as f64).cast();
            for (slope, &count) in slopes.iter_mut().zip(steps.iter()) {
                *slope = count.cast::<T>() * step;
            }
        }
        Ok(())
    })
}
