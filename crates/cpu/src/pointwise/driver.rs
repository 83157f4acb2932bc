//! Running a pointwise loop over operands of any strides and dtypes.

use std::ops::Range;

use tenon_core::{DType, Input, Inputs, Kernel, Output, Result};

use super::function::{Operands, Parameters};
use super::{Function, Loop, MAX_OPERANDS};
use crate::isa::prefetch_run;
use crate::parallel::{self, SharedPointer};
use crate::strided::{BLOCK_BYTES, Block, CastLoop, Tile, Tiling, cast_loop};

/// Rows shorter than this are packed together before the loop sees them.
const SHORT_ROW: usize = 32;
/// From this length on, a call for each row costs less than writing out a column that is broadcast along it.
const LONG_ROW: usize = 128;
/// Tasks over contiguous operands begin on multiples of this many elements, so that they share no cache line.
const RUN: usize = 64;
/// How much of a linear operand is staged at once. With what streams past them, the blocks stay in the first cache.
const STEP_BYTES: usize = BLOCK_BYTES / 4;

/// How a loop gets a step of a linear input.
#[derive(Clone, Copy)]
enum Feed {
    Direct,
    Copied,
    Converted(CastLoop),
    /// Its block was filled once with its only element.
    Repeated,
}

/// Asks for the step after the one at `data`. Otherwise memory would stand idle while the blocks are worked on.
#[inline(always)]
fn fetch_next(data: *const u8, bytes: usize) {
    prefetch_run(data.wrapping_add(bytes), bytes);
}

/// Applies a function to inputs that broadcast to the output. An input may be the output itself.
#[derive(Clone)]
pub struct Map {
    pub function: &'static Function,
    /// The inputs' common dtype, for which `function` has a loop.
    pub dtype: DType,
    /// That loop.
    pub code: Loop,
    pub parameters: Parameters,
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        // 0 and -0 are equal, but not the same.
        let signs = |map: &Map| map.parameters.map(|parameter| parameter.to::<f64>().is_sign_negative());
        let is_same_function = (self.function, self.dtype) == (other.function, other.dtype);
        is_same_function && self.parameters == other.parameters && signs(self) == signs(other)
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Map {{ dtype: {} }}", self.dtype)
    }
}

impl Kernel for Map {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (code, output) = (&self.code, &mut outputs[0]);
        assert!(inputs.0.len() == code.arity, "the function takes {} operands", code.arity);
        let len = output.numel();
        let results = SharedPointer(output.data_mut());
        let (mut operands, mut is_direct) = ([std::ptr::null(); MAX_OPERANDS], output.is_contiguous());
        for (operand, input) in operands.iter_mut().zip(inputs.iter()) {
            is_direct &= input.dtype() == code.operand && input.numel() == len && input.is_contiguous();
            is_direct &= input.data() != output.data();
            *operand = input.data();
        }
        if is_direct && output.dtype() == code.result {
            // SAFETY: all operands are contiguous, of the loop's dtypes and `len` long, and none is the output.
            return unsafe { self.run_direct(results, operands.map(|data| SharedPointer(data.cast_mut())), len) };
        }
        let is_linear = |input: &Input<'_>| input.numel() == 1 || input.numel() == len && input.is_contiguous();
        // An operand of another dtype, such as a number, must not be rounded to a half first.
        let is_uniform = inputs.iter().all(|input| input.dtype() == output.dtype());
        let code = code.for_half(output.dtype()).filter(|_| is_uniform).unwrap_or(*code);
        if len == 0 {
            Ok(())
        } else if output.is_contiguous() && inputs.iter().all(is_linear) {
            self.run_linear(code, inputs, output)
        } else {
            self.run_tiled(code, inputs, output)
        }
    }
}

impl Map {
    /// A function without parameters, if it can compute in `dtype`.
    pub fn of(function: &'static Function, dtype: DType) -> Option<Map> {
        let parameters = [tenon_core::Scalar::Int(0); _];
        Some(Map { function, dtype, code: function.select(dtype)?, parameters })
    }

    /// # Safety
    /// That of the loop.
    #[inline(always)]
    unsafe fn run_direct(
        &self,
        results: SharedPointer<u8>,
        operands: [SharedPointer<u8>; MAX_OPERANDS],
        len: usize,
    ) -> Result<()> {
        let code = &self.code;
        parallel::ranges(
            len.div_ceil(RUN),
            RUN * code.cost,
            #[inline(always)]
            |runs| {
                let start = runs.start * RUN;
                let end = len.min(runs.end * RUN);
                let operands: Operands =
                    std::array::from_fn(|k| operands[k].get().wrapping_add(start * code.operand.size()).cast_const());
                // SAFETY: the caller's promise, and no two tasks share an element.
                unsafe {
                    (code.run)(results.get().add(start * code.result.size()), &operands, &self.parameters, end - start)
                };
                Ok(())
            },
        )
    }

    /// For a contiguous output, and inputs that each are like it or have one element.
    #[inline(never)]
    fn run_linear(&self, code: Loop, inputs: &Inputs<'_>, output: &mut Output<'_>) -> Result<()> {
        let len = output.numel();
        let dtype = output.dtype();
        let results = SharedPointer(output.data_mut());
        parallel::ranges(len.div_ceil(RUN), RUN * code.cost, |runs| {
            // SAFETY: the range is within the output, and no two tasks share an element.
            unsafe { self.run_steps(code, inputs, results.get(), dtype, runs.start * RUN..len.min(runs.end * RUN)) };
            Ok(())
        })
    }

    /// Does a range of a linear output a step at a time, staging in blocks what the loop cannot use where it lies.
    #[inline(never)]
    unsafe fn run_steps(&self, code: Loop, inputs: &Inputs<'_>, results: *mut u8, dtype: DType, range: Range<usize>) {
        let step = (STEP_BYTES / code.operand.size().max(code.result.size())).min(range.len());
        let (mut result_block, mut blocks) = (Block::EMPTY, [Block::EMPTY; MAX_OPERANDS]);
        let staged_result = result_block.data();
        let staged = blocks.each_mut().map(Block::data);
        let narrow = (dtype != code.result).then(|| cast_loop(code.result, dtype));
        let mut feeds = [Feed::Repeated; MAX_OPERANDS];
        for (k, input) in inputs.iter().enumerate() {
            if input.numel() == 1 {
                let one = |data: *const u8| Tile::line(data, 1, 0);
                let repeated = Tile::line(staged_result, step, 0);
                // SAFETY: the input has an element, and a step of them fits a block.
                unsafe {
                    one(staged_result).assign(code.operand, one(input.data()), input.dtype());
                    repeated.packed_at(staged[k], code.operand).assign(code.operand, repeated, code.operand);
                }
            } else if input.dtype() != code.operand {
                feeds[k] = Feed::Converted(cast_loop(input.dtype(), code.operand));
            } else {
                feeds[k] = if input.data() == results { Feed::Copied } else { Feed::Direct };
            }
        }
        for start in range.clone().step_by(step) {
            let len = step.min(range.end - start);
            let mut operands = staged.map(<*mut u8>::cast_const);
            // SAFETY: a step is within every linear operand and fits a block; an input that is the output is staged.
            unsafe {
                for (k, input) in inputs.iter().enumerate() {
                    let source = input.data().wrapping_add(start * input.dtype().size());
                    match feeds[k] {
                        Feed::Direct => operands[k] = source,
                        Feed::Copied => staged[k].copy_from_nonoverlapping(source, len * code.operand.size()),
                        Feed::Converted(widen) => {
                            widen(staged[k], source, len);
                            fetch_next(source, len * input.dtype().size());
                        }
                        Feed::Repeated => {}
                    }
                }
                let destination = results.add(start * dtype.size());
                (code.run)(
                    if narrow.is_some() { staged_result } else { destination },
                    &operands,
                    &self.parameters,
                    len,
                );
                if let Some(narrow) = narrow {
                    narrow(destination, staged_result, len);
                    fetch_next(destination, len * dtype.size());
                }
            }
        }
    }

    #[inline(never)]
    fn run_tiled(&self, code: Loop, inputs: &Inputs<'_>, output: &mut Output<'_>) -> Result<()> {
        let inputs: smallvec::SmallVec<[Input<'_>; MAX_OPERANDS]> = inputs.iter().copied().collect();
        let result = output.dtype();
        let dtypes = inputs.iter().map(Input::dtype).chain([result, code.operand, code.result]);
        let widest = dtypes.map(DType::size).fold(1, usize::max);
        let tiling = Tiling::new(output, &inputs, BLOCK_BYTES / widest);
        parallel::ranges(tiling.count(), tiling.elements_per_tile() * code.cost, |tiles| {
            // SAFETY: the tiles are those of `inputs` and the output, and no two tasks share one.
            unsafe { self.run_tiles(code, &tiling, tiles, &inputs, result) };
            Ok(())
        })
    }

    /// An operand that the loop cannot read where it lies is staged in a block first, and likewise the result.
    unsafe fn run_tiles(
        &self,
        code: Loop,
        tiling: &Tiling<{ MAX_OPERANDS + 1 }>,
        tiles: Range<usize>,
        inputs: &[Input<'_>],
        result: DType,
    ) {
        let (mut result_block, mut blocks) = (Block::EMPTY, [Block::EMPTY; MAX_OPERANDS]);
        let mut staged = [None::<Tile>; MAX_OPERANDS];
        let usable = |tile: Tile, dtype: DType| {
            tile.is_packed(dtype) || tile.columns >= SHORT_ROW && tile.has_packed_rows(dtype)
        };

        for [destination, mut sources @ ..] in tiles.map(|index| tiling.tile(index)) {
            let last = inputs.len() - 1;
            let repeating = code.repeating().filter(|_| {
                inputs[last].dtype() == code.operand
                    && sources[last].column_stride == 0
                    && destination.columns >= LONG_ROW
            });
            for (k, input) in inputs.iter().enumerate().take(last + usize::from(repeating.is_none())) {
                let source = sources[k];
                if input.dtype() != code.operand || !usable(source, code.operand) || source.data == destination.data {
                    sources[k] = source.packed_at(blocks[k].data(), code.operand);
                    // A broadcast operand often shows the same tile again.
                    if staged[k].replace(source) != Some(source) {
                        // SAFETY: a tile fits a block at the widest dtype.
                        unsafe { sources[k].assign(code.operand, source, input.dtype()) };
                    }
                }
            }
            let in_place = result == code.result && usable(destination, result);
            let target = if in_place { destination } else { destination.packed_at(result_block.data(), code.result) };
            let packed = target.is_packed(code.result)
                && sources[..inputs.len()].iter().all(|tile| tile.is_packed(code.operand));
            let run = repeating.unwrap_or(code.run);
            let (rows, len) = if packed { (1, target.rows * target.columns) } else { (target.rows, target.columns) };
            // SAFETY: each row is contiguous and of the loop's dtype, and an operand that is the output was staged.
            unsafe {
                for row in 0..rows {
                    run(target.at(row, 0), &sources.map(|tile| tile.at(row, 0).cast_const()), &self.parameters, len);
                }
                if !in_place {
                    destination.assign(result, target, code.result);
                }
            }
        }
    }
}
