//! A convolution, and the batch norm, the residual and the rectifier that it takes in.

use std::sync::Arc;

use smallvec::SmallVec;
use tenon_core::{DType, Device, Kernel, Layout};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::normalize::BatchNorm;
use tenon_cpu::pixels::{Bounds, DenseConvolution, DepthwiseConvolution, FoldNorm};
use tenon_cpu::pointwise::{self as function, Map};
use tenon_cpu::strided;

use super::turned::as_pixels;
use super::{Pass, is_image, is_steady};
use crate::passes::lower::is_inference;
use crate::passes::pack::{can_be_kept, filter_matrix};
use crate::uses::Uses;
use crate::{Origin, Program, Step, View};

/// With fewer the vectors are too empty.
const FEWEST_FILTERS: usize = 8;
/// With fewer a convolution waits for its weights, and is no slower reading them where they lie.
const FEWEST_POSITIONS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Dense,
    Depthwise,
}

impl Way {
    pub fn of(program: &Program, step: &Step, uses: &[Uses]) -> Option<Way> {
        let geometry = geometry_of(step)?;
        let Geometry { sweep, groups, channels, filters, .. } = geometry;
        let ([_image, weights], []) = step.named();
        let is_sound = step.accesses().all(|(view, _)| view.layout.numel() > 0 && view.dtype == DType::F32)
            && is_image(program, uses, &step.outputs[0])
            && step.reads().skip(1).all(|view| is_steady(program, uses, view))
            && can_be_kept(program, weights);
        if !is_sound || groups * filters < FEWEST_FILTERS {
            None
        } else if (channels, filters) == (1, 1) {
            Some(Way::Depthwise)
        } else {
            let is_best = sweep.position_count() >= FEWEST_POSITIONS && !geometry.favours_winograd();
            (is_best && DenseConvolution::suits(&geometry)).then_some(Way::Dense)
        }
    }
}

fn geometry_of(step: &Step) -> Option<Geometry> {
    let &Convolution { geometry, sought: Sought::Features } = step.kernel.downcast()? else { return None };
    Some(geometry)
}

/// A step that may yet take in its reader. Nothing that it reads changes meanwhile.
pub(super) struct Draft {
    geometry: Geometry,
    way: Way,
    image: View,
    weights: View,
    shift: Option<View>,
    scale: Option<View>,
    addend: Option<View>,
    bounds: Option<Bounds>,
    /// The row-major result of the last step that it has taken in.
    pub output: View,
    origins: SmallVec<[Origin; 1]>,
}

impl Draft {
    /// `image` is turned.
    pub fn new(step: &Step, way: Way, image: View) -> Draft {
        let ([_, weights], [bias]) = step.named();
        Draft {
            geometry: geometry_of(step).expect("it has a way"),
            way,
            image,
            weights: weights.clone(),
            shift: bias.cloned(),
            scale: None,
            addend: None,
            bounds: None,
            output: step.outputs[0].clone(),
            origins: step.origins.clone(),
        }
    }
}

impl Pass<'_> {
    /// Says whether `step`, which reads the draft's result, has become a part of it.
    pub(super) fn absorb(&mut self, draft: &mut Draft, step: &Step) -> bool {
        let is_alike = |view: &View| self.is_image(view) && view.layout.sizes == draft.output.layout.sizes;
        let reads_it_whole = step.reads().all(|view| view.buffer != draft.output.buffer || is_alike(view));
        if draft.bounds.is_some() || !reads_it_whole || !step.outputs.first().is_some_and(is_alike) {
            return false;
        }
        let is_absorbed = match step.kernel.downcast::<Map>() {
            Some(map) if map.dtype != DType::F32 => None,
            Some(map) if map.function == &function::ADD => self.absorb_addend(draft, step),
            Some(map) => bounds_of(map).map(|bounds| draft.bounds = Some(bounds)),
            None => self.absorb_norm(draft, step),
        };
        if is_absorbed.is_some() {
            draft.output = step.outputs[0].clone();
            draft.origins.extend(step.origins.iter().cloned());
        }
        is_absorbed.is_some()
    }

    fn absorb_addend(&self, draft: &mut Draft, step: &Step) -> Option<()> {
        let other = step.reads().find(|view| view.buffer != draft.output.buffer)?;
        let twin = self.twin(other).filter(|twin| twin.layout.sizes == draft.output.layout.sizes)?;
        draft.addend.is_none().then(|| draft.addend = Some(as_pixels(&twin)))
    }

    fn absorb_norm(&mut self, draft: &mut Draft, step: &Step) -> Option<()> {
        let &BatchNorm { axis: 1, eps } = step.kernel.downcast()? else { return None };
        let comes_first = draft.scale.is_none() && draft.addend.is_none();
        if !comes_first || step.input(0).buffer != draft.output.buffer || !is_inference(self.program, step, &self.uses)
        {
            return None;
        }
        let channels = &draft.output.layout.sizes[1..2];
        let [shift, scale] = [(); 2].map(|()| self.program.add_temporary(channels, DType::F32, Device::Cpu));
        let inputs = [draft.shift.clone()].into_iter().chain(step.inputs[1..5].iter().cloned());
        let mut fold = step.part(FoldNorm { eps }, inputs, shift.clone());
        fold.outputs.push(scale.clone());
        self.program.steps.push(fold);
        draft.shift = Some(shift);
        draft.scale = Some(scale);
        Some(())
    }

    pub(super) fn finish(&mut self, draft: Draft) {
        let Draft { geometry, way, image, weights, shift, scale, addend, bounds, output, origins } = draft;
        let bounds = bounds.unwrap_or(Bounds::NONE);
        let twin = self.new_twin(&output);
        let kernel: Arc<dyn Kernel> = match way {
            Way::Dense => Arc::new(DenseConvolution { geometry, bounds }),
            Way::Depthwise => Arc::new(DepthwiseConvolution { sweep: geometry.sweep, bounds }),
        };
        let mut step = Step { kernel, inputs: Vec::new(), outputs: vec![as_pixels(&twin)], updates: false, origins };
        let weights = match way {
            Way::Dense => self.packer.panels(self.program, &filter_matrix(&geometry, &weights)),
            Way::Depthwise => self.by_taps(&step, &geometry, &weights),
        };
        step.inputs = vec![Some(as_pixels(&image)), Some(weights), shift, scale, addend];
        self.add_turned(step, twin, &output);
    }

    /// Depthwise weights as `[taps, channels]`. They are few enough to transpose in each run.
    fn by_taps(&mut self, step: &Step, geometry: &Geometry, weights: &View) -> View {
        let taps = geometry.sweep.tap_count() as i64;
        let channels = geometry.groups as i64;
        let transposed = weights.with_layout(Layout::new(&[taps, channels], &[1, taps], weights.layout.offset));
        let copy = self.program.add_temporary(&[taps, channels], DType::F32, Device::Cpu);
        self.program.steps.push(step.part(strided::Copy, [transposed], copy.clone()));
        copy
    }
}

fn bounds_of(map: &Map) -> Option<Bounds> {
    if map.function == &function::RELU {
        return Some(Bounds { low: 0.0, ..Bounds::NONE });
    }
    let (low, high): (f32, f32) = (map.parameters[0].to(), map.parameters[1].to());
    (map.function == &function::LIMIT && !low.is_nan() && !high.is_nan()).then_some(Bounds { low, high })
}
