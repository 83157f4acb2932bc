//! The tensor: a layout and a dtype over shared storage.

mod data;
pub mod host;
mod names;
mod text;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use names::Dimname;
pub(crate) use names::Names;
use parking_lot::Mutex;
use tenon_core::{DType, Device, Layout, Measures, Result, Storage, Strength, ensure};

use crate::Options;
use crate::autograd::History;

/// An n-dimensional array. Cloning gives another reference to the same tensor, and copies no data.
///
/// Elements may be written through any reference. The shape never changes: an operator that reshapes in place
/// takes `&mut Tensor` and points it at a new tensor.
#[derive(Clone)]
pub struct Tensor(Arc<Inner>);

struct Inner {
    storage: Storage,
    /// Every element lies within `storage`.
    layout: Layout,
    measures: Measures,
    dtype: DType,
    /// Whether this stands for a plain number, which has the least say in type promotion.
    is_number: bool,
    history: History,
    has_names: AtomicBool,
    names: Mutex<Option<Names>>,
}

impl Tensor {
    #[inline(always)]
    fn from_parts(storage: Storage, layout: Layout, dtype: DType, is_number: bool, history: History) -> Tensor {
        let (has_names, names) = Default::default();
        let measures = Measures::of(&layout.sizes, &layout.strides);
        Tensor(Arc::new(Inner { storage, layout, measures, dtype, is_number, history, has_names, names }))
    }

    /// A tensor with unspecified elements, in a `layout` without gaps.
    #[inline]
    pub(crate) fn allocate(layout: Layout, dtype: DType, device: Device) -> Result<Tensor> {
        let storage = Storage::allocate(layout.numel() as usize * dtype.size(), device)?;
        Ok(Tensor::from_parts(storage, layout, dtype, false, History::default()))
    }

    /// A tensor over existing storage, which it must not reach beyond.
    #[inline]
    pub(crate) fn over(storage: Storage, mut layout: Layout, dtype: DType, history: History) -> Result<Tensor> {
        let (extent, available) = (layout.extent()?, (storage.bytes() / dtype.size()) as i64);
        ensure!(
            extent.start >= 0 && extent.end <= available,
            Shape,
            "shape {:?} with strides {:?} at offset {} reaches outside a storage of {available} elements",
            layout.sizes,
            layout.strides,
            layout.offset
        );
        layout.tame();
        Ok(Tensor::from_parts(storage, layout, dtype, false, history))
    }

    /// The same elements with no history and no names.
    pub(crate) fn bare(&self) -> Tensor {
        let Inner { storage, layout, dtype, is_number, .. } = &*self.0;
        Tensor::from_parts(storage.clone(), layout.clone(), *dtype, *is_number, History::default())
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Where the elements live.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.storage.device()
    }

    /// This tensor on `device`: itself if it is there already.
    pub fn to_device(&self, device: Device) -> Result<Tensor> {
        ensure!(device == self.device(), Device, "there is no way from {} to {device}", self.device());
        Ok(self.clone())
    }

    /// The dtype and the device, for making another tensor like this one.
    pub fn options(&self) -> Options {
        Options::from(self.dtype()).with_device(self.device())
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.layout.sizes.len()
    }

    /// The size of each dimension.
    #[inline]
    pub fn sizes(&self) -> &[i64] {
        &self.0.layout.sizes
    }

    /// The size of one dimension, counted from the end if it is negative.
    pub fn size(&self, dim: i64) -> Result<i64> {
        Ok(self.sizes()[crate::ops::check::position(dim, self.rank(), "dimension")?])
    }

    /// How many elements apart neighbours along each dimension lie. A stride may be zero or negative.
    #[inline]
    pub fn strides(&self) -> &[i64] {
        &self.0.layout.strides
    }

    /// How many elements into its storage the first element lies.
    pub fn storage_offset(&self) -> i64 {
        self.0.layout.offset
    }

    /// The number of elements.
    #[inline]
    pub fn numel(&self) -> i64 {
        self.0.measures.numel
    }

    /// Whether the elements lie in row-major order without gaps.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.0.measures.is_contiguous
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    #[inline]
    pub(crate) fn measures(&self) -> Measures {
        self.0.measures
    }

    #[inline]
    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    #[inline]
    pub(crate) fn history(&self) -> &History {
        &self.0.history
    }

    /// The address of the element whose indices are all zero.
    #[inline]
    pub(crate) fn data(&self) -> *mut u8 {
        self.storage().data().wrapping_offset(self.layout().offset as isize * self.dtype().size() as isize)
    }

    #[inline]
    pub(crate) fn strength(&self) -> Strength {
        match self.rank() {
            0 if self.0.is_number => Strength::Number,
            0 => Strength::RankZero,
            _ => Strength::Dimensioned,
        }
    }

    /// Whether both are references to one tensor.
    #[inline]
    pub fn is_same(&self, other: &Tensor) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether this is the only way to the elements, so that overwriting them cannot be noticed.
    pub(crate) fn is_private(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && self.storage().is_private()
    }
}

/// The dtype and the shape, as messages show them: `f32[2,3]`.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.sizes().iter().map(i64::to_string).collect();
        write!(f, "{}[{}]", self.dtype(), sizes.join(","))
    }
}
