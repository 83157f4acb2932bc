//! Matrix products.

use std::sync::Arc;

use tenon_core::{Input, Inputs, Kernel, Output, Result};
use tenon_cpu::parallel::{self, SharedPointer};
use tenon_cpu::window::Track;

use crate::finish::{Finish, Results};
use crate::grid::Bounds;
use crate::image::{Image, lattice};
use crate::kept::Keeper;
use crate::multiply::Product;
use crate::panels::{Columns, Panels};

/// Multiplies `[batch, m, k]` by `[batch, k, n]`, of any strides and not empty.
///
/// The other inputs are those that `finish.rs` lists. The output is i32, f32 or bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Matmul {
    pub bounds: Bounds,
    /// Only for a batch of one.
    pub keeper: Option<Keeper>,
}

impl Kernel for Matmul {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([a, b], []) = inputs.named();
        let [batch, m, k, n] = [a.size(0), a.size(1), a.size(2), b.size(2)];
        let keeper = self.keeper.as_ref().filter(|_| batch == 1);
        let dtype = outputs[0].dtype();
        let data = SharedPointer(outputs[0].data_mut());
        // A matrix is an image of one line, under a window of one tap.
        let sizes = [1, k as i64, m as i64];
        let strides = [0, a.strides()[2], a.strides()[1]];
        let line = |extent| Track { extent, positions: extent, size: 1, stride: 1, dilation: 1, before: 0, after: 0 };
        let multiply = |index: usize| {
            // SAFETY: this is one matrix of `a`, transposed.
            let matrix = unsafe { Input::new(start_of(a, index), a.dtype(), &sizes, &strides) };
            let image = Image::new(matrix, [1, 1, m].map(line), 0, k % 4 != 0)?;
            let panels = &Keeper::panels(keeper, b, || Ok(Arc::new([pack(b, index)?])))?[0];
            let finish = &Finish::new(inputs, panels, 0, dtype, self.bounds)?;
            let results = Results { data: data.get().wrapping_add(index * m * n * dtype.size()), row_len: n };
            // SAFETY: the output has `m` rows of `n` for each index.
            unsafe { Product { patches: image.patches(&[0], 0), panels, finish, is_depthwise: false }.run(&results) }
        };
        parallel::ranges(batch, (m * n).saturating_mul(1 + k / 16), |mut range| range.try_for_each(multiply))
    }
}

fn start_of(matrices: Input<'_>, index: usize) -> *const u8 {
    matrices.data().wrapping_offset(index as isize * matrices.strides()[0] as isize)
}

fn pack(b: Input<'_>, index: usize) -> Result<Panels> {
    let terms = &lattice([b.size(1)], [b.strides()[1] as isize])?;
    let stride = b.strides()[2] as isize;
    let columns =
        Columns { data: start_of(b, index), dtype: b.dtype(), count: b.size(2), stride, terms, run_len: terms.len() };
    // SAFETY: these are the columns of one matrix.
    unsafe { Panels::pack(&columns) }
}
