//! The tensor: a layout and a dtype over shared storage.

mod data;
pub(crate) mod encoded;
pub mod host;
mod names;
mod text;
mod transfer;

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;

pub use names::Dimname;
pub(crate) use names::Names;
use parking_lot::Mutex;
use tenon_core::{
    Counted, DType, Device, Diversion, Layout, Measures, Result, Storage, Strength, checked_numel, ensure,
};

use crate::Options;
use crate::autograd::History;
use crate::plan::divert;

/// An n-dimensional array. Cloning gives another reference to the same tensor, and copies no data.
///
/// Elements may be written through any reference. The shape never changes: an operator that reshapes in place
/// takes `&mut Tensor` and points it at a new tensor.
#[derive(Clone)]
pub struct Tensor(Counted<Inner>);

struct Inner {
    /// A view counts on its root's reference to this, and holds none of its own.
    storage: ManuallyDrop<Storage>,
    /// Every element lies within `storage`.
    layout: Layout,
    measures: Measures,
    dtype: DType,
    /// Whether this stands for a plain number, which has the least say in type promotion.
    is_number: bool,
    /// Which argument of a body that is being recorded this is a view of, or 0.
    mark: u32,
    history: History,
    /// See [`host::supersede`].
    is_superseded: AtomicBool,
    has_names: AtomicBool,
    names: Mutex<Option<Names>>,
}

impl Inner {
    /// Measures the layout, and refuses one that reaches outside the storage.
    #[inline(never)]
    fn fit(&mut self) -> Result<()> {
        let available = (self.storage.bytes() >> self.dtype.size().trailing_zeros()) as i64;
        let Some(measures) = self.layout.measures_within(available) else { return self.fit_carefully(available) };
        self.measures = measures;
        Ok(())
    }

    #[cold]
    fn fit_carefully(&mut self, available: i64) -> Result<()> {
        let extent = self.layout.extent()?;
        let Layout { sizes, strides, offset } = &self.layout;
        ensure!(
            extent.start >= 0 && extent.end <= available,
            Shape,
            "shape {sizes:?} with strides {strides:?} at offset {offset} reaches outside a storage of {available} elements"
        );
        self.layout.tame();
        self.measures = Measures::of(&self.layout.sizes, &self.layout.strides);
        Ok(())
    }
}

impl Drop for Inner {
    #[inline]
    fn drop(&mut self) {
        if !self.history.has_root() {
            // SAFETY: the reference is our own, and this is its last use.
            unsafe { ManuallyDrop::drop(&mut self.storage) };
        }
    }
}

/// Storage for a kernel to fill. Once a GPU has been named there is always a diversion.
#[inline(always)]
fn allocate(bytes: usize, device: Device) -> Result<Storage> {
    if Diversion::exists() { divert::allocate(bytes, device) } else { Storage::allocate(bytes) }
}

impl Tensor {
    /// A tensor of rank 0, for `finish` to give its layout. `storage` is not counted if there is a `root`.
    #[inline(always)]
    fn build(
        storage: ManuallyDrop<Storage>,
        dtype: DType,
        root: Option<Tensor>,
        finish: impl FnOnce(&mut Inner),
    ) -> Tensor {
        macro_rules! in_place {
            ($($field:ident: $value:expr),+ $(,)?) => {{
                // This pattern must name every field.
                let _ = |Inner { $($field: _),+ }: &Inner| ();
                // SAFETY: so every field is written.
                Tensor(unsafe { Counted::new(#[inline(always)] |inner: *mut Inner| {
                    $((&raw mut (*inner).$field).write($value);)+
                    finish(&mut *inner);
                }) })
            }};
        }
        in_place! {
            storage: storage,
            measures: Measures { numel: 1, is_contiguous: true },
            dtype: dtype,
            is_number: false,
            mark: 0,
            history: History::under(root),
            is_superseded: AtomicBool::new(false),
            has_names: AtomicBool::new(false),
            names: Mutex::new(None),
            layout: Layout::RANK_ZERO,
        }
    }

    /// A tensor with unspecified elements, in a `layout` without gaps.
    pub(crate) fn allocate(layout: Layout, dtype: DType, device: Device) -> Result<Tensor> {
        Tensor::over(allocate(layout.numel() as usize * dtype.size(), device)?, layout, dtype)
    }

    /// A row-major tensor with unspecified elements.
    #[inline(never)]
    pub(crate) fn allocate_contiguous(sizes: &[i64], dtype: DType, device: Device) -> Result<Tensor> {
        let numel = checked_numel(sizes)?;
        let storage = ManuallyDrop::new(allocate(numel as usize * dtype.size(), device)?);
        Ok(Tensor::build(storage, dtype, None, |inner| {
            inner.layout.make_contiguous(sizes);
            inner.measures.numel = numel;
        }))
    }

    /// A tensor over existing storage, which it must not reach beyond.
    pub(crate) fn over(storage: Storage, layout: Layout, dtype: DType) -> Result<Tensor> {
        Tensor::build(ManuallyDrop::new(storage), dtype, None, |_| ()).rearranged(|own| *own = layout)
    }

    /// Another `layout` over this tensor's storage, with no history.
    pub(crate) fn relaid(&self, dtype: DType, layout: Layout) -> Result<Tensor> {
        Ok(Tensor::over(self.storage().clone(), layout, dtype)?.with_mark(self.mark()))
    }

    /// A view as `dtype` whose layout is this tensor's after a `change`. It must not reach beyond the storage.
    #[inline(always)]
    pub(crate) fn viewed(&self, dtype: DType, change: impl FnOnce(&mut Layout)) -> Result<Tensor> {
        self.unfitted_view(dtype).rearranged(change)
    }

    #[inline(never)]
    fn unfitted_view(&self, dtype: DType) -> Tensor {
        let root = self.root_of_view(dtype).cloned();
        // SAFETY: a root has the same storage and outlives the view, which will not drop this copy.
        let storage = if root.is_some() { unsafe { std::ptr::read(self.storage()) } } else { self.storage().clone() };
        Tensor::build(ManuallyDrop::new(storage), dtype, root, |inner| {
            inner.layout.clone_from(self.layout());
            inner.mark = self.mark();
        })
    }

    #[inline(always)]
    fn rearranged(mut self, change: impl FnOnce(&mut Layout)) -> Result<Tensor> {
        let inner = self.0.get_mut().expect("the tensor is new");
        change(&mut inner.layout);
        inner.fit()?;
        Ok(self)
    }

    /// The same elements with no history and no names.
    pub(crate) fn bare(&self) -> Tensor {
        Tensor::build(ManuallyDrop::new(self.storage().clone()), self.dtype(), None, |inner| {
            inner.layout.clone_from(self.layout());
            (inner.measures, inner.is_number) = (self.0.measures, self.0.is_number);
            inner.mark = self.mark();
        })
    }

    #[inline]
    pub(crate) fn mark(&self) -> u32 {
        self.0.mark
    }

    /// For a tensor that is new.
    pub(crate) fn with_mark(mut self, mark: u32) -> Tensor {
        self.0.get_mut().expect("the tensor is new").mark = mark;
        self
    }

    #[inline]
    pub(crate) fn is_number(&self) -> bool {
        self.0.is_number
    }

    /// For a tensor that is new.
    pub(crate) fn into_number(mut self) -> Tensor {
        self.0.get_mut().expect("the tensor is new").is_number = true;
        self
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
        self.storage()
            .data()
            .wrapping_offset((self.layout().offset as isize).wrapping_mul(self.dtype().size() as isize))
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
        self.0.address() == other.0.address()
    }

    /// Whether this is the only way to the elements, so that overwriting them cannot be noticed.
    pub(crate) fn is_private(&self) -> bool {
        self.0.is_unique() && !self.history().has_root() && self.storage().is_private()
    }
}

/// The dtype and the shape, as messages show them: `f32[2,3]`.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.sizes().iter().map(i64::to_string).collect();
        write!(f, "{}[{}]", self.dtype(), sizes.join(","))
    }
}
