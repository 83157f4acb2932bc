//! Narrowing each argument's buffer to what the programs reach, so that it may lie anywhere in any storage.

use std::collections::HashMap;

use tenon_core::{DType, Layout};
use tenon_plan::BufferId;

use super::capture::Draft;
use super::template::{Home, Outcome, Product, Slot};
use crate::Tensor;

/// The bytes of a buffer that are reached, and the widest dtype that they are read as.
#[derive(Clone, Copy)]
struct Reach {
    start: i64,
    end: i64,
    granule: i64,
}

impl Draft {
    /// `arguments` include the collected gradients that the body found.
    pub(super) fn slots(&mut self, arguments: &[Tensor]) -> Vec<Slot> {
        let mut reaches: HashMap<BufferId, Reach> = HashMap::new();
        for anchor in
            self.anchors.iter().filter(|anchor| anchor.argument.is_some_and(|index| !self.pinned.contains(&index)))
        {
            reaches.insert(anchor.buffer, Reach { start: i64::MAX, end: 0, granule: 1 });
        }
        self.visit_layouts(|buffer, dtype, layout| {
            let Some(reach) = reaches.get_mut(&buffer) else { return };
            let extent = layout.extent().expect("a tensor had it");
            let width = dtype.size() as i64;
            reach.granule = reach.granule.max(width);
            if !extent.is_empty() {
                reach.start = reach.start.min(extent.start * width);
                reach.end = reach.end.max(extent.end * width);
            }
        });
        for reach in reaches.values_mut() {
            reach.start = reach.start.min(reach.end) / reach.granule * reach.granule;
        }
        self.visit_layouts(|buffer, dtype, layout| {
            layout.offset -= reaches.get(&buffer).map_or(0, |reach| reach.start / dtype.size() as i64);
        });
        let backward = self.backward.as_mut().and_then(|backward| backward.rule.as_mut().ok());
        for program in [&mut self.forward].into_iter().chain(backward.map(|rehearsal| &mut rehearsal.program)) {
            reaches
                .iter()
                .for_each(|(&buffer, reach)| program.buffers[buffer].bytes = (reach.end - reach.start) as usize);
        }
        let slot = |anchor: &super::record::Anchor| {
            let Some(index) = anchor.argument else { return Slot::Held(anchor.tensor.clone()) };
            let first = arguments[index].storage_offset() * arguments[index].dtype().size() as i64;
            match reaches.get(&anchor.buffer) {
                Some(reach) => Slot::Argument { index, lead: first - reach.start, granule: reach.granule, whole: None },
                None => Slot::Argument { index, lead: first, granule: 1, whole: Some(anchor.tensor.storage().bytes()) },
            }
        };
        self.anchors.iter().map(slot).collect()
    }

    /// Shows `visit` every layout that is laid over a buffer.
    fn visit_layouts(&mut self, mut visit: impl FnMut(BufferId, DType, &mut Layout)) {
        let outputs = self.outputs.iter_mut().filter_map(|outcome| match outcome {
            Outcome::Made(product) | Outcome::Leaf(product) => Some(product),
            _ => None,
        });
        let products: Vec<&mut Product> =
            outputs.chain(self.left.iter_mut().filter_map(|left| left.gradient.as_mut())).collect();
        let backward = self.backward.as_mut().and_then(|backward| backward.rule.as_mut().ok());
        let backward =
            backward.map(|rehearsal| (&mut rehearsal.program, rehearsal.gradients.iter_mut().flatten().collect()));
        for (program, products) in [(&mut self.forward, products)].into_iter().chain(backward) {
            for view in program.steps.iter_mut().flat_map(|step| step.views_mut()) {
                visit(view.buffer, view.dtype, &mut view.layout);
            }
            for product in products {
                if let Home::Slot(slot) = product.home {
                    visit(program.given[slot], product.dtype, &mut product.layout);
                }
            }
        }
    }
}
