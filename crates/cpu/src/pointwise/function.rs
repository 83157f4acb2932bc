//! Declaring a pointwise function.

use tenon_core::{DType, Element, Scalar};

pub const MAX_OPERANDS: usize = 4;
pub const MAX_PARAMETERS: usize = 3;

pub(super) type Operands = [*const u8; MAX_OPERANDS];
pub(super) type Parameters = [Scalar; MAX_PARAMETERS];

/// A pointwise function: its loop for each dtype that it can compute in.
pub struct Function(pub(crate) fn(DType) -> Option<Loop>);

impl Function {
    /// The loop for operands of `dtype`. A float or complex dtype that has none uses the next wider one's.
    #[inline]
    pub fn select(&self, dtype: DType) -> Option<Loop> {
        self.0(dtype).or_else(|| match dtype {
            DType::F16 | DType::BF16 => self.select(DType::F32),
            DType::F32 => self.0(DType::F64),
            DType::C64 => self.0(DType::C128),
            _ => None,
        })
    }
}

/// A function compiled for contiguous operands of one dtype.
#[derive(Clone, Copy)]
pub struct Loop {
    /// Every pointer must be valid for `len` elements, and the output must overlap no operand.
    pub(crate) run: unsafe fn(output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize),
    pub(crate) arity: usize,
    /// Roughly how many additions one element takes.
    pub(crate) cost: usize,
    pub operand: DType,
    pub result: DType,
}

impl Loop {
    /// Wraps a closure that captures nothing.
    #[inline(always)]
    pub(crate) fn new<const SIMD: bool, T: Element, U: Element, const N: usize, const P: usize, F>(_: F) -> Loop
    where
        F: Fn([T; N], [T; P]) -> U + Copy,
    {
        const { assert!(size_of::<F>() == 0 && N <= MAX_OPERANDS && P <= MAX_PARAMETERS) };
        let run = |output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize| {
            // SAFETY: `F` has no bytes and a value of it was given; the rest is the contract of `Loop::run`.
            let (function, output, operands) = unsafe {
                let operands = std::array::from_fn(|k| std::slice::from_raw_parts(operands[k].cast::<T>(), len));
                (std::mem::zeroed::<F>(), std::slice::from_raw_parts_mut(output.cast::<U>(), len), operands)
            };
            let parameters = std::array::from_fn(|k| parameters[k].to());
            if SIMD {
                crate::vectorized!(apply(output, operands, parameters, function));
            } else {
                apply(output, operands, parameters, function);
            }
        };
        Loop { run, arity: N, cost: if SIMD { 1 } else { 4 }, operand: T::DTYPE, result: U::DTYPE }
    }
}

#[inline(always)]
fn apply<T: Element, U, const N: usize, const P: usize>(
    output: &mut [U],
    operands: [&[T]; N],
    parameters: [T; P],
    function: impl Fn([T; N], [T; P]) -> U,
) {
    for (index, result) in output.iter_mut().enumerate() {
        let mut arguments = [T::default(); N];
        for k in 0..N {
            // SAFETY: the operands are as long as the output.
            arguments[k] = unsafe { *operands[k].get_unchecked(index) };
        }
        *result = function(arguments, parameters);
    }
}

/// Builds a [`Function`] from one arm per set of dtypes (see `with_dtype!`); the first arm that matches is used.
///
/// ```text
/// #[simd] floats => |a, b; alpha| a + alpha * b,
/// ```
///
/// Names before the `;` are elements and names after it are scalar parameters, all of the type `T`. `#[simd]`
/// compiles the arm for each instruction set; it is wasted on one that calls the maths library.
macro_rules! function {
    ($($(#[$simd:ident])? $($set:ident)|+ => |$($operand:ident),+ $(; $($parameter:ident),+)?| $body:expr),+ $(,)?) => {
        $crate::pointwise::Function(|dtype| {
            $($crate::pointwise::function!(@arm dtype [$($simd)?] [$($set)+] [$($operand),+] [$($($parameter),+)?] $body);)+
            None
        })
    };
    (@arm $dtype:ident $simd:tt [$($set:ident)+] $operands:tt $parameters:tt $body:expr) => {$(
        tenon_core::for_each_element!(T in $set => if $dtype == <T as tenon_core::Element>::DTYPE {
            return Some($crate::pointwise::Loop::new::<{ $crate::pointwise::function!(@is $simd) }, T, _, _, _, _>(
                #[inline(always)]
                |$operands, $parameters| $body,
            ));
        });
    )+};
    (@is [simd]) => { true };
    (@is []) => { false };
}

pub(crate) use function;
