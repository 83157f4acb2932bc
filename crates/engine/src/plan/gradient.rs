//! The one node that stands for a whole body in the graph.
//!
//! Its rule is the backward program. A gradient that will be differentiated in turn needs a graph of its own, so for
//! that the body runs again, as a checkpoint's does.

use std::sync::Arc;

use parking_lot::Mutex;
use tenon_core::{DType, Device, Error, Layout, Result, ensure};
use tenon_plan::{Passes, Program, Stopped};

use super::record::Guard;
use super::rehearsal::Rehearsal;
use super::stage::{Given, Stage};
use super::template::{Binding, Home, Product};
use super::{Body, capture};
use crate::autograd::{self, Backward, Graph, Keep, Rule};
use crate::dispatch::placement;
use crate::{Generator, Tensor, context};

/// How many choices of used outputs and wanted inputs keep their plan.
const MOST_VARIANTS: usize = 8;

pub(super) struct Gradient {
    pub name: &'static str,
    /// Which of the outputs have one.
    pub outputs: Vec<usize>,
    /// What gradients go to besides the arguments.
    pub sources: Vec<Tensor>,
    /// The error is what a backward pass through the body meets: a freed graph, or an overwritten tensor.
    pub rule: Result<Backprop, Error>,
    pub again: Again,
}

pub(super) struct Backprop {
    /// It is given a contiguous seed for each output, and then what was `saved`.
    program: Program,
    saved: Vec<Home>,
    /// For each argument and then each source.
    gradients: Vec<Option<Product>>,
    /// Which of those are still to be summed over a batch.
    needs_sum: Vec<bool>,
    passes: Passes,
    variants: Mutex<Vec<Arc<Variant>>>,
}

pub(super) struct Variant {
    /// Whether each seed is present, and then whether each gradient is wanted.
    choice: Vec<bool>,
    stage: Stage,
    gradients: Vec<Option<Product>>,
}

/// What running the body again takes.
pub(super) struct Again {
    pub body: Body,
    pub autocast: Option<DType>,
    pub guards: Arc<[Guard]>,
    pub generators: Vec<Generator>,
    /// Whether it changes nothing but those generators.
    pub is_harmless: bool,
}

impl Gradient {
    pub fn generator_states(&self) -> Vec<(u64, u64)> {
        self.again.generators.iter().map(Generator::unnoticed_state).collect()
    }

    /// The node's inputs are the arguments, the sources, and a tensor over each saved buffer.
    pub fn attach(
        self: &Arc<Self>,
        arguments: &[Tensor],
        binding: &Binding<'_>,
        outputs: &[Tensor],
        generators: Vec<(u64, u64)>,
    ) -> Result<()> {
        let (mut saved, mut starts) = (Vec::new(), Vec::new());
        for &home in self.rule.iter().flat_map(|rule| &rule.saved) {
            let (anchor, start) = match home {
                Home::Slot(index) => (binding.given[index].anchor.bare(), binding.given[index].start),
                Home::Result(index) => {
                    let storage = binding.results[index].clone();
                    let bytes = Layout::contiguous(&[storage.bytes() as i64])?;
                    (Tensor::over(storage, bytes, DType::U8)?, 0)
                }
            };
            saved.push(anchor);
            starts.push(start);
        }
        let inputs: Vec<_> = arguments.iter().chain(&self.sources).chain(&saved).map(Some).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|&index| outputs[index].clone()).collect();
        let gradient = self.clone();
        let argument_count = arguments.len();
        let rule = move |step: &Backward<'_>| {
            let _outside = placement::at(Device::Cpu);
            let gradients = gradient.rule.as_ref().map_err(Error::clone).and_then(|rule| match step.is_recorded() {
                true => gradient.by_running_again(step, argument_count, &generators),
                false => rule.run(step, gradient.outputs.len(), &starts),
            });
            // The pass names this node in the operator's place, so the one that failed goes into the message.
            gradients.map_err(|error| Error::new(error.kind(), error))
        };
        let keep = if self.rule.is_ok() { Keep::INPUTS } else { Keep::NOTHING };
        autograd::record(self.name, &inputs, &outputs, 0, keep, Rule::All(Box::new(rule)));
        Ok(())
    }

    fn by_running_again(
        &self,
        step: &Backward<'_>,
        argument_count: usize,
        states: &[(u64, u64)],
    ) -> Result<Vec<Option<Tensor>>> {
        let Again { body, autocast, guards, generators, is_harmless } = &self.again;
        let cure = "compile the whole of the derivative instead";
        ensure!(*is_harmless, Autograd, "a function that writes outside itself cannot be differentiated twice: {cure}");
        ensure!(guards.iter().all(Guard::holds), Autograd, "a mode has changed since the function ran: {cure}");
        // Each of these must still be as it was.
        let inputs = (0..step.input_count()).map(|index| step.input(index)).collect::<Result<Vec<_>>>()?;
        let twins = inputs[..argument_count].iter().map(capture::alias).collect::<Result<Vec<_>>>()?;
        let floor = autograd::next_sequence();

        let current = generators.iter().map(Generator::snapshot).collect::<Result<Vec<_>>>()?;
        generators.iter().zip(states).for_each(|(generator, &(seed, position))| generator.set_state(seed, position));
        let as_at_first = |modes: &mut context::Modes| (modes.names_suspended, modes.autocast) = (false, *autocast);
        let outputs = context::with_modes(as_at_first, || body(&twins));
        generators.iter().zip(&current).try_for_each(|(generator, snapshot)| generator.restore(snapshot))?;

        let outputs = outputs?;
        let start = |(seed, &index): (usize, &usize)| Some((outputs.get(index)?.clone(), step.grad_of(seed)?.clone()));
        let (outputs, seeds): (Vec<_>, Vec<_>) = self.outputs.iter().enumerate().filter_map(start).unzip();
        let targets = [&twins[..], &self.sources].concat();
        autograd::grad_above(floor, &outputs, &seeds, &targets, Graph::Create)
    }
}

impl Backprop {
    pub fn new(rehearsal: Rehearsal, needs_sum: Vec<bool>, passes: Passes) -> Backprop {
        let Rehearsal { program, saved, gradients } = rehearsal;
        Backprop { program, saved, gradients, needs_sum, passes, variants: Mutex::default() }
    }

    fn run(&self, step: &Backward<'_>, seed_count: usize, starts: &[usize]) -> Result<Vec<Option<Tensor>>> {
        let present = (0..seed_count).map(|output| step.grad_of(output).is_some());
        let wanted = (0..self.gradients.len()).map(|input| step.needs(input));
        let variant = self.variant(present.chain(wanted).collect(), seed_count)?;

        let seeds = (0..seed_count).filter_map(|output| step.grad_of(output)).map(Tensor::contiguous);
        let seeds = seeds.collect::<Result<Vec<_>>>()?;
        let saved = (0..starts.len()).map(|index| step.input(self.gradients.len() + index));
        let saved = saved.collect::<Result<Vec<_>>>()?;
        let start_of = |seed: &Tensor| seed.storage_offset().max(0) as usize * seed.dtype().size();
        let seeds_given = seeds.iter().map(|anchor| Given { anchor, start: start_of(anchor) });
        let saved_given = saved.iter().zip(starts).map(|(anchor, &start)| Given { anchor, start });
        let mut binding = Binding { given: seeds_given.chain(saved_given).collect(), results: Vec::new() };
        binding.results = variant.stage.run(&binding.given).map_err(Stopped::into_error)?;

        let gradient = |(input, product): (usize, &Option<Product>)| {
            let Some(product) = product else { return Ok(None) };
            let gradient = product.make(&binding)?;
            if self.needs_sum.get(input) == Some(&true) {
                gradient.sum_dims(Some(&[0])).map(Some)
            } else {
                Ok(Some(gradient))
            }
        };
        variant.gradients.iter().enumerate().map(gradient).collect()
    }

    fn variant(&self, choice: Vec<bool>, seed_count: usize) -> Result<Arc<Variant>> {
        if let Some(known) = self.variants.lock().iter().find(|variant| variant.choice == choice) {
            return Ok(known.clone());
        }
        let (present, wanted) = choice.split_at(seed_count);
        let (mut program, has_result) = self.program.clone().with_seeds(present)?;
        let all_results = std::mem::take(&mut program.results);
        let mut gradient = |(product, &is_wanted): (&Option<Product>, &bool)| {
            let product = product.as_ref().filter(|_| is_wanted)?;
            let home = match product.home {
                Home::Slot(slot) if slot < seed_count && !present[slot] => return None,
                Home::Slot(slot) => Home::Slot(slot - present.iter().take(slot).filter(|&&is| !is).count()),
                Home::Result(index) if !has_result[index] => return None,
                Home::Result(index) => Home::Result(program.add_result(all_results[index])),
            };
            Some(Product { home, ..product.clone() })
        };
        let gradients = self.gradients.iter().zip(wanted).map(&mut gradient).collect();
        let variant = Arc::new(Variant { stage: Stage::new(program, self.passes), gradients, choice });
        let mut variants = self.variants.lock();
        variants.truncate(MOST_VARIANTS - 1);
        variants.insert(0, variant.clone());
        Ok(variant)
    }
}
