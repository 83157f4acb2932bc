//! Gradients between two arbitrary layouts of one storage, by way of a flat vector that stands for the storage.

use tenon_core::{DType, Layout, Result};

use crate::{Tensor, ops};

/// A tensor and a view of its storage.
pub(crate) struct Regions {
    whole: Region,
    view: Region,
    /// How many real numbers span both.
    length: i64,
}

/// A layout in real numbers, with a last dimension of 2 if the tensor is complex.
struct Region {
    layout: Layout,
    is_complex: bool,
}

impl Region {
    fn new(layout: &Layout, dtype: DType) -> Region {
        let is_complex = dtype.is_complex();
        Region { layout: if is_complex { ops::layout_of_parts(layout) } else { layout.clone() }, is_complex }
    }

    fn spread(&self, values: &Tensor, length: i64) -> Result<Tensor> {
        let values = if self.is_complex { values.view_as_real()? } else { values.clone() };
        ops::spread(&values, length, &self.layout.strides, self.layout.offset)
    }

    fn within(&self, flat: &Tensor) -> Result<Tensor> {
        let values = flat.as_strided_with(&self.layout.sizes, &self.layout.strides, Some(self.layout.offset))?;
        if self.is_complex { values.view_as_complex() } else { Ok(values) }
    }
}

impl Regions {
    pub fn new(whole: &Tensor, view: &Layout, view_dtype: DType) -> Regions {
        let mut regions = [Region::new(whole.layout(), whole.dtype()), Region::new(view, view_dtype)];
        let extents = regions.iter().filter_map(|region| region.layout.extent().ok()).filter(|span| !span.is_empty());
        let (start, end) =
            extents.map(|span| (span.start, span.end)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0));
        // An even start keeps the parts of each complex number together.
        let start = start & !1;
        for Region { layout, .. } in &mut regions {
            layout.offset = if layout.numel() == 0 { 0 } else { layout.offset - start };
        }
        let [whole, view] = regions;
        Regions { whole, view, length: end - start }
    }

    /// The gradient of the whole, given the view's. Indices that reach one element share its gradient equally.
    pub fn view_gradient(&self, grad: &Tensor) -> Result<Tensor> {
        let mut flat = self.view.spread(grad, self.length)?;
        let whole = &self.whole.layout;
        if whole.overlaps_itself()? {
            let ones = ops::ones_with(&whole.sizes, flat.options())?;
            let counts = ops::spread(&ones, self.length, &whole.strides, whole.offset)?;
            flat = (flat / counts.masked_fill(&counts.eq_scalar(0)?, 1))?;
        }
        self.whole.within(&flat)
    }

    /// The gradients of the old whole and of the value that was written to the view, given the new whole's.
    pub fn write_gradients(&self, grad: &Tensor) -> Result<Vec<Option<Tensor>>> {
        let flat = self.whole.spread(grad, self.length)?;
        let overwritten = self.view.within(&flat)?;
        let of_value = overwritten.copied()?;
        overwritten.zero_()?;
        Ok(vec![Some(self.whole.within(&flat)?), Some(of_value)])
    }
}
