//! Describing a chain as a graph of values.

use smallvec::{SmallVec, smallvec};
use tenon_core::{DType, contiguous_strides};

use super::arithmetic::Formula;
use super::code::Extent;
use super::tiles::Steps;
use super::{Chain, Fold, Tiles, native};
use crate::pointwise::{MAX_OPERANDS, Map};
use crate::reduce::Monoid;

/// From this length on, arithmetic takes a row where it lies. Shorter ones are packed together first.
const ARITHMETIC_ROW: usize = 16;
/// The same for a function's own loop, which costs more to enter.
const LOOP_ROW: usize = 128;

/// A longer row is not summed in one vector, in which the rounding of so many terms would show.
const LONGEST_PLAIN_SUM: usize = 4096;

/// An element of some dtype at each position of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub(super) usize);

pub(super) struct Node {
    pub source: Source,
    pub arguments: SmallVec<[Value; MAX_OPERANDS]>,
    pub dtype: DType,
    pub extent: Extent,
    /// Whether it is the same in every tile.
    pub repeats: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    Input(usize),
    Move,
    Cast,
    Call(Map),
    Arithmetic(Formula),
    FoldRows(Fold),
    /// A fold of rows that a loop of arithmetic can do on its way.
    SumRows(Fold),
}

/// An input or an output. Its strides within a tile are in bytes, and zero along what the tile does not span.
pub(super) struct Operand {
    pub steps: Steps,
    pub row_stride: isize,
    pub column_stride: isize,
}

pub(super) struct Store {
    pub value: Value,
    pub operand: Operand,
    pub extent: Extent,
    /// What the columns are folded with, if they are.
    pub monoid: Option<&'static Monoid>,
    /// The input that lies at the same place.
    pub overwrites: Option<Value>,
}

/// Inputs are numbered in the order of their loads, and outputs in that of their stores.
pub struct Builder {
    pub(super) tiles: Tiles,
    pub(super) nodes: Vec<Node>,
    pub(super) inputs: Vec<Operand>,
    pub(super) stores: Vec<Store>,
}

fn in_bytes(strides: &[i64], dtype: DType) -> SmallVec<[isize; 6]> {
    strides.iter().map(|&stride| stride as isize * dtype.size() as isize).collect()
}

impl Builder {
    pub fn new(tiles: Tiles) -> Builder {
        Builder { tiles, nodes: Vec::new(), inputs: Vec::new(), stores: Vec::new() }
    }

    /// The next input, which has `strides` along the chain's axes.
    pub fn load(&mut self, dtype: DType, strides: &[i64]) -> Value {
        let strides = in_bytes(strides, dtype);
        let operand = self.operand(self.tiles.steps(&strides), &strides);
        self.nodes.push(Node {
            source: Source::Input(self.inputs.len()),
            arguments: SmallVec::new(),
            dtype,
            extent: operand.extent(),
            repeats: self.tiles.repeats(&strides),
        });
        self.inputs.push(operand);
        Value(self.nodes.len() - 1)
    }

    pub fn convert(&mut self, value: Value, dtype: DType) -> Value {
        let Node { dtype: own, extent, .. } = self.nodes[value.0];
        if own == dtype {
            return value;
        }
        let value = self.in_rows(value, extent, LOOP_ROW);
        self.add(Source::Cast, smallvec![value], dtype, extent)
    }

    /// The result has the dtype of the function's loop.
    pub fn apply(&mut self, map: &Map, operands: &[Value]) -> Value {
        let extent = operands.iter().map(|value| self.nodes[value.0].extent).max().expect("a function has an operand");
        let formula = Formula::of(map, operands);
        let prepare = |&operand: &Value| {
            let value = self.convert(operand, map.code.operand);
            match (formula, self.nodes[value.0].extent) {
                (None, _) => self.in_rows(value, extent, LOOP_ROW),
                (Some(_), Extent::One) => value,
                (Some(_), own) if own < extent && self.tiles.largest().1 >= ARITHMETIC_ROW => value,
                (Some(_), _) => self.in_rows(value, extent, ARITHMETIC_ROW),
            }
        };
        let arguments = operands.iter().map(prepare).collect();
        let source = formula.map_or_else(|| Source::Call(map.clone()), Source::Arithmetic);
        self.add(source, arguments, map.code.result, extent)
    }

    /// The fold of each row of a tile. Its monoid computes in the value's dtype.
    pub fn fold_rows(&mut self, fold: Fold, value: Value) -> Value {
        let value = self.in_rows(value, Extent::Whole, 1);
        let extent = if self.tiles.largest().0 == 1 { Extent::One } else { Extent::OneForEachRow };
        let dtype = self.nodes[value.0].dtype;
        let is_sum = fold.divisor.is_some() && dtype == DType::F32 && native::is_available();
        let suits = is_sum && (ARITHMETIC_ROW..=LONGEST_PLAIN_SUM).contains(&self.tiles.largest().1);
        self.add(if suits { Source::SumRows(fold) } else { Source::FoldRows(fold) }, smallvec![value], dtype, extent)
    }

    /// The next output, which has `strides` along the chain's axes: zero along the last if it has one element for
    /// each row. If an input lies at the same place, `overwrites` is that.
    pub fn store(&mut self, value: Value, strides: &[i64], overwrites: Option<Value>) {
        let strides = in_bytes(strides, self.nodes[value.0].dtype);
        let operand = self.operand(self.tiles.steps(&strides), &strides);
        self.stores.push(Store { value, extent: operand.extent(), operand, monoid: None, overwrites });
    }

    /// The next output, which is contiguous with [`Tiles::sizes_of_row_totals`].
    pub fn store_row_totals(&mut self, fold: Fold, value: Value) {
        let value = self.fold_rows(fold, value);
        let Node { dtype, extent, .. } = self.nodes[value.0];
        let strides = in_bytes(&contiguous_strides(&self.tiles.sizes_of_row_totals()), dtype);
        let operand = Operand { column_stride: 0, ..self.operand(self.tiles.steps_of_row_totals(&strides), &strides) };
        self.stores.push(Store { value, operand, extent, monoid: None, overwrites: None });
    }

    /// The next output, which is contiguous with [`Tiles::sizes_of_column_totals`].
    pub fn store_column_totals(&mut self, monoid: &'static Monoid, value: Value) {
        let value = self.in_rows(value, Extent::Whole, 1);
        let strides = in_bytes(&contiguous_strides(&self.tiles.sizes_of_column_totals()), self.nodes[value.0].dtype);
        let operand = self.operand(self.tiles.steps_of_column_totals(&strides), &strides);
        self.stores.push(Store { value, operand, extent: Extent::Whole, monoid: Some(monoid), overwrites: None });
    }

    /// `None` if there is no memory for its code.
    pub fn finish(mut self) -> Option<Chain> {
        // Stores come last, when an input that another store overwrites would be gone.
        for index in 0..self.stores.len() {
            let value = self.stores[index].value;
            if self.stores.iter().any(|store| store.overwrites == Some(value)) {
                self.stores[index].value = self.moved(value, self.nodes[value.0].extent.max(self.stores[index].extent));
            }
        }
        super::schedule::chain(self)
    }

    fn operand(&self, steps: Steps, strides: &[isize]) -> Operand {
        let (rows, columns) = self.tiles.largest();
        let &[row_stride, column_stride] = strides.last_chunk().expect("there are two axes");
        let spanned = |count: usize, stride: isize| if count > 1 { stride } else { 0 };
        Operand { steps, row_stride: spanned(rows, row_stride), column_stride: spanned(columns, column_stride) }
    }

    /// `value` with `extent`, and with contiguous rows. Those under `shortest` also follow one another.
    fn in_rows(&mut self, value: Value, extent: Extent, shortest: usize) -> Value {
        let node = &self.nodes[value.0];
        let is_ready = match node.source {
            _ if node.extent != extent => false,
            Source::Input(index) => self.has_rows(&self.inputs[index], node.dtype, shortest),
            _ => true,
        };
        if is_ready { value } else { self.moved(value, extent) }
    }

    fn has_rows(&self, operand: &Operand, dtype: DType, shortest: usize) -> bool {
        let (rows, columns) = self.tiles.largest();
        let width = dtype.size() as isize;
        match operand.extent() {
            Extent::One => true,
            Extent::OneForEachRow => operand.row_stride == width,
            Extent::Whole => {
                let is_gapless = rows == 1 || operand.row_stride == columns as isize * width;
                operand.column_stride == width && (is_gapless || columns >= shortest)
            }
        }
    }

    /// Whether the loop that makes a value can write it straight to the output of `store`.
    pub(super) fn can_write_directly(&self, store: &Store) -> bool {
        let node = &self.nodes[store.value.0];
        let shortest = if matches!(node.source, Source::Arithmetic(_)) { ARITHMETIC_ROW } else { LOOP_ROW };
        let is_computed = !matches!(node.source, Source::Input(_)) && !node.repeats;
        let is_plain = store.monoid.is_none() && node.extent == store.extent;
        is_computed && is_plain && self.has_rows(&store.operand, node.dtype, shortest)
    }

    fn moved(&mut self, value: Value, extent: Extent) -> Value {
        self.add(Source::Move, smallvec![value], self.nodes[value.0].dtype, extent)
    }

    fn add(
        &mut self,
        source: Source,
        arguments: SmallVec<[Value; MAX_OPERANDS]>,
        dtype: DType,
        extent: Extent,
    ) -> Value {
        let is_staging = matches!(source, Source::Move | Source::Cast);
        let is_same = |node: &Node| {
            node.arguments == arguments && node.source == source && node.dtype == dtype && node.extent == extent
        };
        if is_staging && let Some(earlier) = self.nodes.iter().position(is_same) {
            return Value(earlier);
        }
        // The last tile of a row may be narrower than the first, and has another total.
        let is_uneven = matches!(source, Source::FoldRows(_) | Source::SumRows(_)) && !self.tiles.spans_rows();
        let repeats = !is_uneven && arguments.iter().all(|value| self.nodes[value.0].repeats);
        self.nodes.push(Node { source, arguments, dtype, extent, repeats });
        Value(self.nodes.len() - 1)
    }
}

impl Operand {
    fn extent(&self) -> Extent {
        match (self.row_stride, self.column_stride) {
            (0, 0) => Extent::One,
            (_, 0) => Extent::OneForEachRow,
            _ => Extent::Whole,
        }
    }
}
