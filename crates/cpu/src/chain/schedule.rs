//! Turning a graph of values into instructions: their order, and where each value lies.

use super::arithmetic::{Loop, Operation, Term};
use super::build::{Builder, Node, Operand, Source, Store, Value};
use super::code::{Action, Extent, Instruction, Place};
use super::native::Routine;
use super::{CACHE_LINE, Chain};

/// The time of the stores, which follow all else.
const END: usize = usize::MAX;

struct Scheduler<'a> {
    builder: &'a Builder,
    /// When each value is computed.
    times: Vec<usize>,
    /// When each is last read.
    last_reads: Vec<Option<usize>>,
    places: Vec<Option<Place>>,
    /// For each store, whether its value is computed straight into the output.
    is_direct: Vec<bool>,
    buffer_bytes: usize,
    /// The size and offset of each buffer whose value is no longer needed.
    free: Vec<(usize, usize)>,
}

pub(super) fn chain(builder: Builder) -> Option<Chain> {
    let order = order(&builder.nodes);
    let mut scheduler = Scheduler::new(&builder, &order);
    let share_a_loop = |a: &Value, b: &Value| {
        let (a, b) = (&builder.nodes[a.0], &builder.nodes[b.0]);
        a.is_arithmetic() && b.is_native() && (a.span(), a.repeats) == (b.span(), b.repeats)
    };
    let (mut prologue, mut body) = (Vec::new(), Vec::new());
    for values in order.chunk_by(share_a_loop) {
        let node = &builder.nodes[values[0].0];
        let actions = if node.is_native() { scheduler.routine(values)? } else { vec![scheduler.action(values[0])] };
        let instructions = actions.into_iter().map(|action| Instruction { extent: node.span(), action });
        if node.repeats { &mut prologue } else { &mut body }.extend(instructions);
        scheduler.release(values);
    }
    let indirect = (0..builder.stores.len()).filter(|&index| !scheduler.is_direct[index]);
    body.extend(indirect.map(|index| scheduler.store(index)));

    let overwritable = (0..builder.stores.len()).map(|index| scheduler.overwritable(index)).collect();
    let buffer_bytes = scheduler.buffer_bytes;
    let cost = builder.stores.len() + builder.nodes.iter().map(Node::quarter_cost).sum::<usize>() / 4;
    let outputs = builder.stores.into_iter().map(|store| store.operand);
    let operands = builder.inputs.into_iter().chain(outputs).map(|operand| operand.steps).collect();
    Some(Chain { tiles: builder.tiles, operands, prologue, body, buffer_bytes, cost, overwritable })
}

/// The values that are computed: those that repeat, then staged inputs, which would otherwise cut runs of arithmetic
/// short, and then the rest.
fn order(nodes: &[Node]) -> Vec<Value> {
    let mut is_staged = Vec::new();
    for node in nodes {
        let only_stages = matches!(node.source, Source::Input(_) | Source::Move | Source::Cast);
        is_staged.push(only_stages && node.arguments.iter().all(|value| is_staged[value.0]));
    }
    let computed = (0..nodes.len()).filter(|&index| !matches!(nodes[index].source, Source::Input(_)));
    let mut order: Vec<Value> = computed.map(Value).collect();
    order.sort_by_key(|value| (!nodes[value.0].repeats, !is_staged[value.0]));
    order
}

impl Node {
    fn is_arithmetic(&self) -> bool {
        matches!(self.source, Source::Arithmetic(_))
    }

    fn is_native(&self) -> bool {
        matches!(self.source, Source::Arithmetic(_) | Source::SumRows(_))
    }

    /// The extent of the work that computes it.
    fn span(&self) -> Extent {
        if matches!(self.source, Source::FoldRows(_) | Source::SumRows(_)) { Extent::Whole } else { self.extent }
    }

    fn quarter_cost(&self) -> usize {
        match &self.source {
            _ if self.repeats || self.extent != Extent::Whole => 0,
            Source::Call(map) => 4 * map.code.cost,
            _ => 1,
        }
    }
}

impl<'a> Scheduler<'a> {
    fn new(builder: &'a Builder, order: &[Value]) -> Self {
        let count = builder.nodes.len();
        let mut scheduler = Scheduler {
            builder,
            times: vec![0; count],
            last_reads: vec![None; count],
            places: vec![None; count],
            is_direct: vec![false; builder.stores.len()],
            buffer_bytes: 0,
            free: Vec::new(),
        };
        for (index, node) in builder.nodes.iter().enumerate() {
            if let Source::Input(input) = node.source {
                scheduler.places[index] = Some(place_of(&builder.inputs[input], 1 + input, node));
            }
        }
        for (time, value) in order.iter().enumerate() {
            scheduler.times[value.0] = time;
            builder.nodes[value.0].arguments.iter().for_each(|&argument| scheduler.note_read(argument, time));
        }
        builder.stores.iter().for_each(|store| scheduler.note_read(store.value, END));
        for (index, store) in builder.stores.iter().enumerate() {
            let is_safe = store.overwrites.is_none_or(|input| scheduler.is_read_before(input, store.value));
            if is_safe && scheduler.places[store.value.0].is_none() && builder.can_write_directly(store) {
                scheduler.places[store.value.0] = Some(scheduler.output(index));
                scheduler.is_direct[index] = true;
            }
        }
        scheduler
    }

    fn note_read(&mut self, value: Value, time: usize) {
        self.last_reads[value.0] = Some(time);
    }

    /// Whether `input` is no longer needed when `value` is written. Only arithmetic may write what it reads.
    fn is_read_before(&self, input: Value, value: Value) -> bool {
        let time = self.times[value.0] + usize::from(self.builder.nodes[value.0].is_arithmetic());
        self.last_reads[input.0].is_none_or(|last| last < time)
    }

    fn overwritable(&self, index: usize) -> Vec<usize> {
        let store = &self.builder.stores[index];
        let input = |(position, node): (usize, &Node)| {
            let Source::Input(input) = node.source else { return None };
            let is_safe = match self.is_direct[index] {
                true => self.is_read_before(Value(position), store.value),
                false => self.last_reads[position] != Some(END),
            };
            let Operand { steps, row_stride, column_stride } = &self.builder.inputs[input];
            let is_alike = (steps, *row_stride, *column_stride)
                == (&store.operand.steps, store.operand.row_stride, store.operand.column_stride);
            (is_safe && is_alike && store.monoid.is_none()).then_some(input)
        };
        self.builder.nodes.iter().enumerate().filter_map(input).collect()
    }

    fn output(&self, index: usize) -> Place {
        let store = &self.builder.stores[index];
        place_of(&store.operand, 1 + self.builder.inputs.len() + index, &self.builder.nodes[store.value.0])
    }

    fn place(&self, value: Value, extent: Extent) -> Place {
        self.places[value.0].expect("a value is computed before it is read").seen_by(extent)
    }

    /// Where a value is to be written: its output, or else a buffer.
    fn destination(&mut self, value: Value) -> Place {
        let Node { dtype, extent, .. } = self.builder.nodes[value.0];
        if self.places[value.0].is_none() {
            let bytes = self.bytes(value);
            let offset = match self.free.iter().rposition(|&(size, _)| size == bytes) {
                Some(index) => self.free.remove(index).1,
                None => {
                    self.buffer_bytes += bytes;
                    self.buffer_bytes - bytes
                }
            };
            let width = dtype.size() as isize;
            let (row_stride, column_stride) = match extent {
                Extent::One => (0, 0),
                Extent::OneForEachRow => (width, 0),
                Extent::Whole => (width * self.builder.tiles.largest().1 as isize, width),
            };
            self.places[value.0] = Some(Place { base: 0, offset, row_stride, column_stride, dtype });
        }
        self.place(value, extent)
    }

    fn bytes(&self, value: Value) -> usize {
        let node = &self.builder.nodes[value.0];
        let (rows, columns) = self.builder.tiles.largest();
        let len = match node.extent {
            Extent::One => 1,
            Extent::OneForEachRow => rows,
            Extent::Whole => rows * columns,
        };
        (len * node.dtype.size()).next_multiple_of(CACHE_LINE)
    }

    /// Frees the buffers that the instruction for `values` was the last to read.
    fn release(&mut self, values: &[Value]) {
        let nodes = &self.builder.nodes;
        for &value in values {
            let arguments = &nodes[value.0].arguments;
            for (index, &argument) in arguments.iter().enumerate() {
                let is_last = self.last_reads[argument.0] == Some(self.times[value.0]);
                let is_over = is_last && !nodes[argument.0].repeats && !arguments[..index].contains(&argument);
                if let Some(Place { base: 0, offset, .. }) = self.places[argument.0].filter(|_| is_over) {
                    self.free.push((self.bytes(argument), offset));
                }
            }
        }
    }

    fn action(&mut self, value: Value) -> Action {
        let node = &self.builder.nodes[value.0];
        let to = self.destination(value);
        let argument = |index: usize| self.place(node.arguments[index], node.extent);
        match &node.source {
            Source::Move => Action::Move { to, from: argument(0) },
            Source::Cast => Action::Cast { to, from: argument(0) },
            Source::Call(map) => {
                Action::Call { map: Box::new(map.clone()), to, from: (0..node.arguments.len()).map(argument).collect() }
            }
            &Source::FoldRows(fold) => {
                Action::FoldRows { fold, to, from: self.place(node.arguments[0], Extent::Whole) }
            }
            Source::Input(_) | Source::Arithmetic(_) | Source::SumRows(_) => {
                unreachable!("these have no loop of their own")
            }
        }
    }

    /// One loop for a run of arithmetic, which may end in a sum.
    fn routine(&mut self, values: &[Value]) -> Option<Vec<Action>> {
        let nodes = &self.builder.nodes;
        let extent = nodes[values[0].0].span();
        let end = self.times[values[values.len() - 1].0];
        let mut source = Loop::default();
        let mut terms: Vec<Option<Term>> = vec![None; nodes.len()];
        let mut finishing = None;
        for &value in values {
            let node = &nodes[value.0];
            let mut term = |&argument: &Value| {
                *terms[argument.0].get_or_insert_with(|| source.push(Operation::Load(self.place(argument, extent))))
            };
            let operands: Vec<Term> = node.arguments.iter().map(&mut term).collect();
            if let Source::SumRows(fold) = node.source {
                self.destination(value);
                let (to, from) = (self.place(value, extent), self.place(node.arguments[0], extent));
                source.sum = Some((operands[0], to));
                finishing = Some(Action::FinishSums { fold, to, from });
            } else if let Source::Arithmetic(formula) = node.source {
                let result = *terms[value.0].insert(formula.apply(&mut source, &operands));
                // A sum that overflows is found again from its terms.
                let last = &nodes[values[values.len() - 1].0];
                let is_summed = !last.is_arithmetic() && last.arguments[0] == value;
                if is_summed || self.last_reads[value.0].is_some_and(|time| time > end) {
                    source.push(Operation::Store(result, self.destination(value)));
                }
            }
        }
        let line = self.builder.tiles.largest().1 as isize * size_of::<f32>() as isize;
        let is_gapless = |place: Place| place.row_stride == if place.column_stride == 0 { 0 } else { line };
        let is_gapless = source.operations.iter().filter_map(|operation| operation.place()).all(is_gapless);
        let is_one_line = is_gapless && self.builder.tiles.spans_rows() && finishing.is_none();
        let routine = Action::Arithmetic { routine: Routine::new(&source)?, is_one_line };
        Some([routine].into_iter().chain(finishing).collect())
    }

    fn store(&self, index: usize) -> Instruction {
        let Store { value, extent, monoid, .. } = self.builder.stores[index];
        let to = self.output(index).seen_by(extent);
        let from = self.place(value, extent);
        let action = match monoid {
            Some(monoid) => Action::FoldColumns { monoid, to, from },
            None => Action::Move { to, from },
        };
        Instruction { extent, action }
    }
}

fn place_of(operand: &Operand, base: usize, node: &Node) -> Place {
    Place { base, offset: 0, row_stride: operand.row_stride, column_stride: operand.column_stride, dtype: node.dtype }
}
