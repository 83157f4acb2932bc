//! A product or a convolution with a weight that lasts reads panels that were packed once.

use std::collections::HashMap;
use std::sync::Arc;

use tenon_core::{DType, Device, Kernel, Layout};
use tenon_cpu::conv::{Convolution, Geometry, PackedConvolution, Sought};
use tenon_cpu::matmul::{BatchedMatmul, Pack, PackedMatmul};

use crate::prepared::{Preparation, Recipe};
use crate::{Program, Source, Step, View};

/// With fewer rows a product waits for the weight to come from memory, and is no slower reading it where it lies.
const FEWEST_ROWS: i64 = 32;
/// The same for a row-major weight, which is read where it lies only for the rows of one tile.
const FEWEST_ROWS_IF_ROW_MAJOR: i64 = 7;
/// A smaller weight is quick to pack each time.
const SMALLEST_SIDE: i64 = 64;

pub(super) fn run(program: &mut Program) {
    let uses = program.uses();
    let mut packer = Packer::default();
    for mut step in std::mem::take(&mut program.steps) {
        if let Some((kernel, weight)) = product(&step).or_else(|| convolution(&step))
            && program.device_of(&step) == Device::Cpu
            && uses[weight.buffer].writes == 0
            && can_be_kept(program, &weight)
        {
            step.inputs[1] = Some(packer.panels(program, &weight));
            step.kernel = kernel;
        }
        program.steps.push(step);
    }
}

/// Gives each matrix its panels once.
#[derive(Default)]
pub(super) struct Packer(HashMap<View, View>);

impl Packer {
    pub fn panels(&mut self, program: &mut Program, matrix: &View) -> View {
        self.0.entry(matrix.clone()).or_insert_with(|| panels(program, matrix)).clone()
    }
}

/// The kernel that takes the panels in the place of the second input, and the matrix that they are made of.
type Replacement = (Arc<dyn Kernel>, View);

fn product(step: &Step) -> Option<Replacement> {
    step.kernel.downcast::<BatchedMatmul>()?;
    let ([left, right], []) = step.named();
    let is_large = matches!(right.layout.sizes[..], [k, n] if k.min(n) >= SMALLEST_SIDE);
    let is_row_major = right.layout.strides.last() == Some(&1);
    let fewest_rows = if is_row_major { FEWEST_ROWS_IF_ROW_MAJOR } else { FEWEST_ROWS };
    (is_large && left.layout.sizes[0] >= fewest_rows).then(|| (Arc::new(PackedMatmul) as _, right.clone()))
}

fn convolution(step: &Step) -> Option<Replacement> {
    let &Convolution { geometry, sought: Sought::Features } = step.kernel.downcast()? else { return None };
    let is_empty = step.accesses().any(|(view, _)| view.layout.numel() == 0);
    let ([_image, weights], []) = step.named();
    let matrix = filter_matrix(&geometry, weights);
    (!is_empty && PackedConvolution::suits(&geometry)).then(|| (Arc::new(PackedConvolution(geometry)) as _, matrix))
}

/// The weights of one group as `[filter length, filters]`.
pub(super) fn filter_matrix(geometry: &Geometry, weights: &View) -> View {
    let len = geometry.filter_len() as i64;
    weights.with_layout(Layout::new(&[len, geometry.filters as i64], &[1, len], weights.layout.offset))
}

pub(super) fn can_be_kept(program: &Program, weight: &View) -> bool {
    let is_lasting = matches!(program.buffers[weight.buffer].source, Source::Given { is_lasting: true });
    // A weight that repeats its elements would grow.
    let is_dense = weight.bytes().len() >= weight.layout.numel() as usize * weight.dtype.size();
    is_lasting && is_dense && weight.dtype == DType::F32
}

fn panels(program: &mut Program, weight: &View) -> View {
    let slot = program.given.iter().position(|&given| given == weight.buffer).expect("the weight is given");
    let output_len = Pack::len_for(weight.layout.sizes[0] as usize, weight.layout.sizes[1] as usize) as i64;
    let recipe = Recipe { kernel: Arc::new(Pack), dtype: weight.dtype, input: weight.layout.clone(), output_len };
    let buffer =
        program.add_buffer(recipe.bytes(), Device::Cpu, Source::Prepared(Arc::new(Preparation::new(slot, recipe))));
    View { buffer, dtype: weight.dtype, layout: Layout::new(&[output_len], &[1], 0) }
}
