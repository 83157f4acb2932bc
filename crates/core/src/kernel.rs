//! What the dispatcher hands to a kernel.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::Arc;

use crate::{DType, Element, Layout, Measures, Result};

/// A computation on tensor data, with its parameters.
///
/// The value describes the work and [`Kernel::run`] does it on the CPU. A plan keeps a clone, and runs that again on
/// other elements. A pass, or another device, finds its own code by the value's type.
pub trait Kernel: Described {
    /// Fills every element of every output. Shapes and dtypes have been checked, but values have not.
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()>;

    fn nature(&self) -> Nature {
        Nature::Pure
    }

    /// Takes the place of [`Kernel::run`] when the operands are on a GPU.
    fn on_gpu(&self) -> OnGpu {
        OnGpu::Twin
    }
}

/// How a kernel's work is done on a GPU.
pub enum OnGpu {
    /// By its twin there. If it has none, the operands make a trip to the host, which is counted.
    Twin,
    /// On the host, where it belongs: it only looks at a value.
    Host,
    /// As that of another kernel on the same operands.
    As(Arc<dyn Kernel>),
    /// As that of another kernel on each slice along the first axis.
    AsEachSlice(Arc<dyn Kernel>),
}

/// What a kernel does besides filling its outputs, and so what a plan may do to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Nothing. It may be moved, merged with its like, or left out if its results are not used.
    Pure,
    /// It refuses some values, so it keeps its place among the writes that others can see.
    Checking,
    /// It reads or changes state of its own, as a generator's, and runs exactly once and in order.
    Stateful,
}

/// What deriving `Clone`, `Debug` and `PartialEq` gives a kernel.
pub trait Described: Any + std::fmt::Debug + Send + Sync {
    fn shared(&self) -> Arc<dyn Kernel>;

    fn equals(&self, other: &dyn Kernel) -> bool;
}

impl<K: Kernel + Clone + PartialEq> Described for K
where
    K: std::fmt::Debug + Send + Sync + 'static,
{
    fn shared(&self) -> Arc<dyn Kernel> {
        Arc::new(self.clone())
    }

    fn equals(&self, other: &dyn Kernel) -> bool {
        other.downcast() == Some(self)
    }
}

impl dyn Kernel {
    pub fn downcast<K: Kernel>(&self) -> Option<&K> {
        (self as &dyn Any).downcast_ref()
    }
}

/// Where strided elements lie. Unless it is an [`Input`], safe code cannot reach them through it.
#[derive(Clone, Copy)]
pub struct Strided<'a, Access = ()> {
    data: *mut u8,
    dtype: DType,
    sizes: &'a [i64],
    strides: &'a [i64],
    measures: Measures,
    access: PhantomData<Access>,
}

// SAFETY: it is at most a shared borrow of plain data.
unsafe impl<Access> Send for Strided<'_, Access> {}
// SAFETY: as for `Send`.
unsafe impl<Access> Sync for Strided<'_, Access> {}

#[derive(Clone, Copy)]
pub enum Readable {}

/// Strided elements that nothing changes while the borrow lasts.
pub type Input<'a> = Strided<'a, Readable>;

impl<'a> Input<'a> {
    /// # Safety
    /// For `'a`, every element that the sizes and strides reach from `data` must be aligned and readable.
    #[inline]
    pub unsafe fn new(data: *const u8, dtype: DType, sizes: &'a [i64], strides: &'a [i64]) -> Self {
        let measures = Measures::of(sizes, strides);
        Input { data: data.cast_mut(), dtype, sizes, strides, measures, access: PhantomData }
    }

    /// [`Input::new`] for a layout that has been measured.
    ///
    /// # Safety
    /// As for `new`, and `measures` are the layout's.
    #[inline]
    pub unsafe fn measured(data: *const u8, dtype: DType, layout: &'a Layout, measures: Measures) -> Self {
        let Layout { sizes, strides, .. } = layout;
        Input { data: data.cast_mut(), dtype, sizes, strides, measures, access: PhantomData }
    }

    /// The elements of a contiguous input, as any type of their width.
    #[inline]
    pub fn slice<T: Element>(&self) -> &'a [T] {
        let (data, len) = self.raw_slice();
        // SAFETY: `raw_slice` checked that these are the input's elements.
        unsafe { std::slice::from_raw_parts(data, len) }
    }

    /// Only where the elements lie, for code that treats inputs and outputs alike.
    #[inline]
    pub fn place(&self) -> Strided<'a> {
        let Input { data, dtype, sizes, strides, measures, .. } = *self;
        Strided { data, dtype, sizes, strides, measures, access: PhantomData }
    }
}

impl<'a> Strided<'a> {
    /// The elements at `data`, which need not be an address of the host's.
    #[inline]
    pub fn at(data: *const u8, dtype: DType, sizes: &'a [i64], strides: &'a [i64]) -> Self {
        let measures = Measures::of(sizes, strides);
        Strided { data: data.cast_mut(), dtype, sizes, strides, measures, access: PhantomData }
    }
}

impl<'a, Access> Strided<'a, Access> {
    /// The address of the element whose indices are all zero.
    #[inline]
    pub fn data(&self) -> *const u8 {
        self.data
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    #[inline]
    pub fn sizes(&self) -> &'a [i64] {
        self.sizes
    }

    #[inline]
    pub fn strides(&self) -> &'a [i64] {
        self.strides
    }

    #[inline]
    pub fn size(&self, axis: usize) -> usize {
        self.sizes[axis] as usize
    }

    #[inline]
    pub fn numel(&self) -> usize {
        self.measures.numel as usize
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.measures.is_contiguous
    }

    /// The element counts before, along and after `axis`. Rank 0 counts as one dimension of size 1.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        if self.sizes.is_empty() {
            return [1; 3];
        }
        [&self.sizes[..axis], &self.sizes[axis..=axis], &self.sizes[axis + 1..]]
            .map(|part| part.iter().product::<i64>() as usize)
    }

    #[inline]
    fn raw_slice<T: Element>(&self) -> (*mut T, usize) {
        let data = self.data.cast::<T>();
        assert!(size_of::<T>() == self.dtype.size() && data.is_aligned() && self.is_contiguous());
        (data, self.numel())
    }
}

/// Strided elements for a kernel to write. Its shape is read through [`Strided`]'s methods.
///
/// ```
/// fn first(output: &mut tenon_core::Output<'_>) -> f32 {
///     output.slice_mut::<f32>()[0]
/// }
/// ```
///
/// It gives no shared slice, which could outlast the borrow and so alias the mutable one:
///
/// ```compile_fail
/// fn first(output: &mut tenon_core::Output<'_>) -> f32 {
///     output.slice::<f32>()[0]
/// }
/// ```
pub struct Output<'a>(Strided<'a>);

impl<'a> Output<'a> {
    /// # Safety
    /// For `'a`, the elements must be aligned, writable, distinct, and reached by nothing but this kernel.
    #[inline]
    pub unsafe fn new(data: *mut u8, dtype: DType, sizes: &'a [i64], strides: &'a [i64]) -> Self {
        // SAFETY: the caller promises more than an input needs.
        Output(unsafe { Input::new(data, dtype, sizes, strides) }.place())
    }

    /// # Safety
    /// As for [`Output::new`].
    #[inline]
    pub unsafe fn over(elements: Input<'a>) -> Self {
        Output(elements.place())
    }

    #[inline]
    pub fn data_mut(&mut self) -> *mut u8 {
        self.0.data
    }

    /// The part of this output that has `sizes` and begins at `start` along `axis`.
    pub fn window<'b>(&'b mut self, axis: usize, start: i64, sizes: &'b [i64]) -> Output<'b> {
        let whole = self.0;
        let fits = |dim: usize| (0..=whole.sizes[dim] - if dim == axis { start } else { 0 }).contains(&sizes[dim]);
        assert!(start >= 0 && sizes.len() == whole.sizes.len() && (0..sizes.len()).all(fits));
        let data = whole.data.wrapping_offset((start * whole.strides[axis]) as isize * whole.dtype.size() as isize);
        // SAFETY: the part is within the whole, which stays borrowed.
        unsafe { Output::new(data, whole.dtype, sizes, whole.strides) }
    }

    /// The elements of a contiguous output, as any type of their width.
    #[inline]
    pub fn slice_mut<T: Element>(&mut self) -> &mut [T] {
        let (data, len) = self.0.raw_slice();
        // SAFETY: `raw_slice` checked that these are the output's elements, which are ours alone.
        unsafe { std::slice::from_raw_parts_mut(data, len) }
    }
}

impl<'a> std::ops::Deref for Output<'a> {
    type Target = Strided<'a>;

    #[inline]
    fn deref(&self) -> &Strided<'a> {
        &self.0
    }
}

/// A kernel's inputs in the order that its operator gave them. Indexing is for those that are always present.
pub struct Inputs<'a>(pub &'a [Option<Input<'a>>]);

impl<'a> Inputs<'a> {
    /// The first inputs, which are always present, and those after them, which the caller may have left out:
    /// `let ([a, b], [bias]) = inputs.named()`.
    #[inline]
    pub fn named<const N: usize, const M: usize>(&self) -> ([Input<'a>; N], [Option<Input<'a>>; M]) {
        (std::array::from_fn(|index| self[index]), std::array::from_fn(|index| self.optional(N + index)))
    }

    /// An input that the caller may have left out.
    #[inline]
    pub fn optional(&self, index: usize) -> Option<Input<'a>> {
        self.0.get(index).copied().flatten()
    }

    /// The inputs that are present.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Input<'a>> + Clone {
        self.0.iter().flatten()
    }
}

impl<'a> Index<usize> for Inputs<'a> {
    type Output = Input<'a>;

    #[inline]
    fn index(&self, index: usize) -> &Input<'a> {
        self.0[index].as_ref().expect("the operator always gives this input")
    }
}

/// A kernel's outputs as an array, so that they can be borrowed together: `let [values, indices] = split(outputs)`.
pub fn split<'a, 'b, const N: usize>(outputs: &'b mut [Output<'a>]) -> &'b mut [Output<'a>; N] {
    outputs.try_into().expect("the operator declares this many outputs")
}
