//! Convolutions, which read their patches where they lie in the image.

use std::sync::Arc;

use tenon_core::{Input, Inputs, Kernel, Output, Result};
use tenon_cpu::parallel::{self, SharedPointer};
use tenon_cpu::window::Sweep;

use crate::finish::{A_ZERO_POINT, Finish, Results};
use crate::grid::{Bounds, zero_byte};
use crate::image::{Image, lattice};
use crate::kept::Keeper;
use crate::multiply::Product;
use crate::panels::{Columns, Panels, STRIP};

/// Convolves `[batch, channels, ..]` with `[filters, channels / groups, ..]`, of any strides and not empty, into
/// `[batch, .., filters]`. The padding holds the image's one zero point.
///
/// The other inputs are those that `finish.rs` lists. The output is i32, f32 or bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Convolution {
    pub sweep: Sweep,
    pub groups: usize,
    pub bounds: Bounds,
    pub keeper: Option<Keeper>,
}

impl Kernel for Convolution {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([source, weights], []) = inputs.named();
        let [filters, channels] = [weights.size(0), weights.size(1)];
        let is_depthwise = self.groups > 1 && channels == 1 && filters == self.groups;
        let products = if is_depthwise { 1 } else { self.groups };
        // The taps of one line of the window are often one run of bytes.
        let width = self.sweep.tracks[2];
        let taps_per_run = if self.groups == 1 && width.dilation == 1 { width.size } else { 1 };
        let run_len = taps_per_run * channels;

        let needs_slack = if is_depthwise { filters % STRIP != 0 } else { run_len % 4 != 0 };
        let image = Image::new(source, self.sweep.tracks, zero_byte(inputs.optional(A_ZERO_POINT)), needs_slack)?;
        let runs: Vec<usize> = image.taps()?.into_iter().step_by(taps_per_run).collect();
        let groups = Keeper::panels(self.keeper.as_ref(), weights, || pack(weights, products, run_len))?;
        let dtype = outputs[0].dtype();
        let data = SharedPointer(outputs[0].data_mut());
        let multiply = |group: usize| {
            let panels = &groups[group];
            let first = group * panels.columns;
            let finish = &Finish::new(inputs, panels, first, dtype, self.bounds)?;
            let results = Results { data: data.get().wrapping_add(first * dtype.size()), row_len: filters };
            let patches = image.patches(&runs, group * channels);
            // SAFETY: the output has a row for each position, with these columns for this group.
            unsafe { Product { patches, panels, finish, is_depthwise }.run(&results) }
        };
        let cost = (outputs[0].numel() / products).saturating_mul(runs.len());
        parallel::ranges(products, cost, |mut range| range.try_for_each(multiply))
    }
}

/// A filter's terms go tap by tap, and within a tap channel by channel.
fn pack(weights: Input<'_>, groups: usize, run_len: usize) -> Result<Arc<[Panels]>> {
    let mut sizes = [1; 4];
    let mut strides = [0; 4];
    for (place, axis) in (2..weights.sizes().len()).chain([1]).enumerate() {
        sizes[place] = weights.size(axis);
        strides[place] = weights.strides()[axis] as isize;
    }
    let terms = &lattice(sizes, strides)?;
    let count = weights.size(0) / groups;
    let stride = weights.strides()[0] as isize;
    let pack_group = |group: usize| {
        let data = weights.data().wrapping_offset((group * count) as isize * stride);
        // SAFETY: these are the filters of one group.
        unsafe { Panels::pack(&Columns { data, dtype: weights.dtype(), count, stride, terms, run_len }) }
    };
    (0..groups).map(pack_group).collect()
}
