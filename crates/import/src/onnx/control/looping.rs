//! `Loop`.

use std::collections::{HashMap, HashSet};

use tenon_core::{Bool, DType, Result, ensure};
use tenon_engine::Tensor;
use tenon_io::onnx::{self, Declaration, Dimension};

use super::super::definition::Definition;
use super::super::operators::action;
use super::super::order::reads;
use super::stack::{self, Stacks};
use super::{Bodies, Body, admit};
use crate::graph::{Action, Arguments, Value};

/// The node's inputs and the body's both begin with a count and a condition.
const FIRST_CARRIED: usize = 2;
/// An iteration costs as much as the sequences that its body reads are long. If one grows, the limit on iterations
/// would take days to reach.
const MOST_ITEMS_READ: usize = 1 << 26;

struct Loop {
    body: Body,
    /// For each carried value, whether it is a sequence that the body only appends to. The body is then given an empty
    /// one, so that an iteration neither costs more than the last nor needs another plan.
    only_grows: Vec<bool>,
    /// The dtype and sizes of the slices of each scan output, if the file declares them.
    slices: Vec<Option<(DType, Vec<i64>)>>,
}

pub fn looping(node: &Definition<'_>, mut bodies: Bodies<'_>) -> Result<Action> {
    let carried = node.input_count().saturating_sub(FIRST_CARRIED);
    let output_count = node.output_count();
    ensure!(output_count >= carried, Format, "it carries {carried} values, and has only {output_count} outputs");
    let (body, source) = bodies.take(node, "body", FIRST_CARRIED + carried, 1 + output_count)?;
    let slices = source.outputs[1 + carried..].iter().map(declared_form).collect();
    let looping = Loop { body, only_grows: growing_sequences(source, carried), slices };
    let input_count = node.input_count();
    action(move |x| looping.run(x, &Arguments { values: &x.values[..input_count], device: x.device }))
}

impl Loop {
    /// `own` lacks what the body captures.
    fn run(&self, x: &Arguments<'_>, own: &Arguments<'_>) -> Result<Vec<Value>> {
        let trip_count = own.maybe_item::<i64>(0)?;
        let heeds_condition = own.has(1) || trip_count.is_none();
        admit(trip_count.filter(|_| !heeds_condition).unwrap_or(0))?;
        let mut goes_on = own.maybe_item::<i64>(1)? != Some(0);
        let mut carried = own.values.get(FIRST_CARRIED..).unwrap_or_default().to_vec();
        let mut grown = vec![Vec::new(); carried.len()];
        self.take_growth(&mut carried, &mut grown)?;
        let mut stacks = Stacks::new(self.slices.len(), self.body.device);
        let mut iteration = 0;
        let mut items_read = 0;
        while goes_on && trip_count.is_none_or(|count| iteration < count) {
            admit(iteration + 1)?;
            items_read += carried.iter().map(sequence_length).sum::<usize>();
            ensure!(items_read <= MOST_ITEMS_READ, Limit, "over the limit of {MOST_ITEMS_READ} items of sequences");
            carried = self.iterate(x, iteration, carried)?;
            let condition = carried.remove(0);
            goes_on = !heeds_condition || is_true(&condition)?;
            stacks.push(&carried.split_off(grown.len()))?;
            self.take_growth(&mut carried, &mut grown)?;
            iteration += 1;
        }
        for (index, items) in grown.into_iter().enumerate().filter(|&(index, _)| self.only_grows[index]) {
            carried[index] = Value::list(items);
        }
        let scanned = match iteration {
            0 => self.empty_scans(x, &carried)?,
            _ => (0..self.slices.len()).map(|output| stacks.joined(output, 0)).collect::<Result<_>>()?,
        };
        Ok([carried, scanned].concat())
    }

    fn iterate(&self, x: &Arguments<'_>, iteration: i64, carried: Vec<Value>) -> Result<Vec<Value>> {
        // As a literal, the number would give each iteration a plan of its own.
        let number = Tensor::from_slice(&[iteration], &[])?.to_device(self.body.device)?;
        let condition = Value::constant(Tensor::from_slice(&[Bool::from(true)], &[])?)?;
        self.body.run(x, [number.into(), condition].into_iter().chain(carried).collect())
    }

    /// Moves the items of the sequences that only grow to `grown`.
    fn take_growth(&self, carried: &mut [Value], grown: &mut [Vec<Value>]) -> Result<()> {
        for index in (0..carried.len()).filter(|&index| self.only_grows[index]) {
            grown[index].extend_from_slice(carried[index].items()?);
            carried[index] = Value::List(Default::default());
        }
        Ok(())
    }

    /// Where the file does not declare the slices, a trial of the body shows them.
    fn empty_scans(&self, x: &Arguments<'_>, carried: &[Value]) -> Result<Vec<Value>> {
        let needs_trial = self.slices.iter().any(Option::is_none);
        let trial = if needs_trial { self.iterate(x, 0, carried.to_vec())? } else { Vec::new() };
        let empty = |(output, declared): (usize, &Option<(DType, Vec<i64>)>)| match declared {
            Some((dtype, sizes)) => stack::empty(*dtype, sizes, 0, self.body.device),
            None => {
                let slice = &trial[1 + carried.len() + output];
                stack::empty(slice.dtype()?, slice.sizes()?, 0, self.body.device)
            }
        };
        self.slices.iter().enumerate().map(empty).collect()
    }
}

/// Zero for what is no sequence.
fn sequence_length(value: &Value) -> usize {
    if let Value::List(items) = value { items.len() } else { 0 }
}

fn is_true(condition: &Value) -> Result<bool> {
    let elements = condition.elements::<i64>()?;
    ensure!(elements.len() == 1, Shape, "the body's condition has {} elements where one is needed", elements.len());
    Ok(elements[0] != 0)
}

/// A size that varies counts as zero, as it does in ONNX Runtime.
fn declared_form(declaration: &Declaration) -> Option<(DType, Vec<i64>)> {
    let size = |dimension: &Dimension| if let Dimension::Fixed(size) = dimension { *size } else { 0 };
    Some((onnx::dtype(declaration.element?).ok()?, declaration.sizes.as_ref()?.iter().map(size).collect()))
}

fn growing_sequences(body: &onnx::Graph, carried: usize) -> Vec<bool> {
    let mut uses = HashMap::<&str, usize>::new();
    let outputs = body.outputs.iter().map(|output| &*output.name);
    body.nodes.iter().flat_map(reads).chain(outputs).for_each(|name| *uses.entry(name).or_default() += 1);
    let mut appends = HashSet::new();
    for node in body.nodes.iter().filter(|node| node.domain.is_empty() && node.operator == "SequenceInsert") {
        if let ([before, _, position @ ..], [after]) = (&node.inputs[..], &node.outputs[..])
            && position.iter().all(String::is_empty)
        {
            appends.insert([&**before, &**after]);
        }
    }
    let only_grows = |index: usize| {
        let ends = [&*body.inputs[FIRST_CARRIED + index].name, &*body.outputs[1 + index].name];
        appends.contains(&ends) && ends.iter().all(|name| uses.get(name) == Some(&1))
    };
    (0..carried).map(only_grows).collect()
}
