//! Bringing values to a table in the CPU's order, with no atomics.
//!
//! Values can meet only along the dense axes that the table does not step with. Those axes count a *lane*'s *terms*,
//! and the others count the lanes. Lanes that see the same indices, as the columns of an embedding do, share a *line*
//! of positions. A stable sort of each line leaves the terms that meet in a run, and one thread folds each run.

use tenon_core::{DType, Dims, Result};
use tenon_cpu::index::Combine;

use super::pairing::Axis;
use crate::Operand;
use crate::job::{Job, Temporary};
use crate::runtime::{Argument, Grid, Parameter, Source, Words, source};
use crate::twins::common::{AXES, Axes, BISECT, THREADS, by_width};
use crate::twins::order::{LONGEST_LINE, Sorted, sort_lines};

static ARRIVALS: Source = source!("arrivals.cu", AXES, BISECT, THREADS);

/// A lane of more terms is first folded in stretches, so that no thread has a very long run to itself.
const MOST_SERIAL_TERMS: i64 = 1024;
const SHORTEST_STRETCH: i64 = 128;

pub(super) struct Arrivals<'a> {
    axes: &'a [Axis],
    /// The element at position 0.
    table: Operand<'a>,
    /// From one position to the next.
    stride: i64,
    values: Operand<'a>,
    combine: Combine,
    terms: i64,
}

impl<'a> Arrivals<'a> {
    /// Absent for a dtype that cannot be combined so, and for more terms than can be sorted.
    pub fn new(
        axes: &'a [Axis],
        table: Operand<'a>,
        stride: i64,
        values: Operand<'a>,
        combine: Combine,
    ) -> Option<Self> {
        let terms: i64 = axes.iter().filter(|axis| axis.table.is_none()).map(|axis| axis.size).product();
        let dtype = table.dtype();
        let is_defined = match combine {
            Combine::Replace => true,
            Combine::Add | Combine::Multiply => !dtype.is_half(),
            Combine::Max | Combine::Min => !dtype.is_half() && !dtype.is_complex(),
        };
        (is_defined && terms as usize <= LONGEST_LINE).then_some(Arrivals {
            axes,
            table,
            stride,
            values,
            combine,
            terms,
        })
    }

    /// Those that count the lines, and then those that count the terms.
    pub fn axes_of_positions(&self) -> impl Iterator<Item = &Axis> {
        self.line_axes().chain(self.term_axes())
    }

    /// The lines, and the terms of each.
    pub fn shape_of_positions(&self) -> [i64; 2] {
        [self.line_axes().map(|axis| axis.size).product(), self.terms]
    }

    fn line_axes(&self) -> impl Iterator<Item = &Axis> {
        self.axes.iter().filter(|axis| axis.table.is_some() && axis.index != 0)
    }

    fn term_axes(&self) -> impl Iterator<Item = &Axis> {
        self.axes.iter().filter(|axis| axis.table.is_none())
    }

    /// The `positions` are u64, all in range, and not empty.
    pub fn deliver(&self, job: &Job<'_>, positions: Temporary) -> Result<()> {
        let (sizes, strides): (Dims, Dims) = self.term_axes().map(|axis| (axis.size, axis.dense)).unzip();
        let sorted = sort_lines(job, positions, self.terms as usize)?;
        let terms = Terms { sorted, count: self.terms, values: self.values, axes: Axes::new(&sizes, [&strides]) };
        if self.combine != Combine::Replace {
            return self.fold(job, &terms);
        }
        let visits = self.visits(self.terms);
        job.kernel(&ARRIVALS, "replace", &[&by_width(self.table.dtype()), &visits.axes.room(), &terms.axes.room()])?
            .launch(visits.grid(), &[&self.table, &self.stride, &visits, &terms])
    }

    fn fold(&self, job: &Job<'_>, terms: &Terms<'_>) -> Result<()> {
        let is_bool = self.table.dtype() == DType::Bool;
        let operation = match self.combine {
            Combine::Add if !is_bool => "Add",
            Combine::Multiply if !is_bool => "Multiply",
            Combine::Add | Combine::Max => "Max",
            _ => "Min",
        };
        // Sums and products of integers wrap, as those of unsigned ones do.
        let wraps = self.table.dtype().is_integer() && matches!(self.combine, Combine::Add | Combine::Multiply);
        let [dtype, value_dtype] =
            [self.table.dtype(), self.values.dtype()].map(|dtype| if wraps { by_width(dtype) } else { dtype });
        let kernel = |entry: &'static str, visits: &Visits| {
            let parameters: [&dyn Parameter; 5] =
                [&operation, &dtype, &value_dtype, &visits.axes.room(), &terms.axes.room()];
            job.kernel(&ARRIVALS, entry, &parameters)
        };

        let length = self.terms.isqrt().max(SHORTEST_STRETCH);
        let lanes = self.values.numel() as i64 / self.terms;
        let mut stretches = Stretches { totals: None, length, lanes };
        // A part of a product may underflow unseen.
        let keeps_order = self.combine == Combine::Multiply && dtype.is_inexact();
        if self.terms > MOST_SERIAL_TERMS && !keeps_order {
            let visits = self.visits(self.terms / length);
            stretches.totals = Some(job.temporary(dtype, &[visits.count])?);
            kernel("fold_stretches", &visits)?.launch(visits.grid(), &[&stretches, &visits, terms])?;
        }
        let visits = self.visits(self.terms);
        kernel("fold_runs", &visits)?.launch(visits.grid(), &[&self.table, &self.stride, &stretches, &visits, terms])
    }

    /// `steps` along each lane. They stand where the innermost axis of the terms does, so that neighbouring threads
    /// stay near each other in memory.
    fn visits(&self, steps: i64) -> Visits {
        let innermost = self.axes.iter().rposition(|axis| axis.table.is_none());
        let (mut sizes, mut strides) = (Dims::new(), <[Dims; 5]>::default());
        let (mut lanes, mut line) = (1, self.terms);
        for (place, axis) in self.axes.iter().enumerate().rev() {
            let (size, of_fields) = match axis.table {
                None if Some(place) == innermost => (steps, [1, 0, 0, 0, 0]),
                None => continue,
                Some(table) => {
                    let counts_lines = axis.index != 0;
                    let of_fields = [0, lanes, if counts_lines { line } else { 0 }, axis.dense, table];
                    lanes *= axis.size;
                    line *= if counts_lines { axis.size } else { 1 };
                    (axis.size, of_fields)
                }
            };
            sizes.insert(0, size);
            strides.iter_mut().zip(of_fields).for_each(|(strides, stride)| strides.insert(0, stride));
        }
        Visits { count: lanes * steps, axes: Axes::new(&sizes, strides.each_ref().map(|strides| &strides[..])) }
    }
}

/// The axes have a stride for each field of a `Visit`.
struct Visits {
    count: i64,
    axes: Axes<5>,
}

impl Visits {
    fn grid(&self) -> Grid {
        Grid::threads(self.count as usize)
    }
}

impl Argument for Visits {
    fn append(&self, words: &mut Words) {
        self.count.append(words);
        self.axes.append(words);
    }
}

struct Terms<'a> {
    sorted: Sorted,
    count: i64,
    values: Operand<'a>,
    /// From a term's number to its offset in the values.
    axes: Axes<1>,
}

impl Argument for Terms<'_> {
    fn append(&self, words: &mut Words) {
        self.sorted.keys.append(words);
        self.sorted.positions.append(words);
        self.count.append(words);
        self.values.append(words);
        self.axes.append(words);
    }
}

struct Stretches {
    totals: Option<Temporary>,
    length: i64,
    lanes: i64,
}

impl Argument for Stretches {
    fn append(&self, words: &mut Words) {
        self.totals.as_ref().map(Temporary::operand).append(words);
        [self.length, self.lanes].append(words);
    }
}
