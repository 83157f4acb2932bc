//! Declaring a pointwise function.

use tenon_core::{DType, Element, Scalar, bf16, f16};

use super::halves;
use crate::isa::{AHEAD, prefetch_run};

/// A long loop fetches this many bytes of each operand at a time.
const STRIDE: usize = 512;

pub const MAX_OPERANDS: usize = 4;
pub const MAX_PARAMETERS: usize = 3;

pub(super) type Operands = [*const u8; MAX_OPERANDS];
pub(super) type Parameters = [Scalar; MAX_PARAMETERS];

/// Every pointer must be valid for `len` elements, and the output must overlap no operand.
pub(super) type Code = unsafe fn(output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize);

/// A pointwise function: its loop for each dtype that it can compute in.
pub struct Function(pub(crate) fn(DType) -> Option<Loop>);

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Function {
    /// The loop for operands of `dtype`. A float or complex dtype that has none uses the next wider one's.
    #[inline]
    pub fn select(&self, dtype: DType) -> Option<Loop> {
        self.0(dtype).or_else(|| match dtype {
            DType::F16 | DType::BF16 => self.0(DType::F32).or_else(|| self.0(DType::F64)),
            DType::F32 => self.0(DType::F64),
            DType::C64 => self.0(DType::C128),
            _ => None,
        })
    }
}

/// A function compiled for contiguous operands of one dtype.
#[derive(Clone, Copy)]
pub struct Loop {
    pub(crate) run: Code,
    pub(crate) shortcuts: Option<&'static Shortcuts>,
    pub(crate) arity: usize,
    /// Roughly how many additions one element takes.
    pub(crate) cost: usize,
    pub operand: DType,
    pub result: DType,
}

/// More loops for a function of f32 that is so cheap that staging an operand would take much of the time.
pub(crate) struct Shortcuts {
    /// For f16 and bf16.
    halves: [Code; 2],
    /// For a last operand of one element, which stands for all, if there are others.
    repeating: Option<Code>,
}

impl Loop {
    /// Wraps a closure that captures nothing.
    #[inline(always)]
    pub(crate) fn new<const SIMD: bool, T: Element, U: Element, const N: usize, const P: usize, F>(_: F) -> Loop
    where
        F: Fn([T; N], [T; P]) -> U + Copy,
    {
        let run = |output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize| {
            // SAFETY: the contract of `Loop::run`, and a value of `F` was given.
            let (run, function) = unsafe { (Run::new(output, operands, parameters, len), conjure::<F>()) };
            if SIMD { crate::vectorized!(run.apply(function)) } else { run.apply(function) }
        };
        Loop { run, shortcuts: None, arity: N, cost: if SIMD { 1 } else { 4 }, operand: T::DTYPE, result: U::DTYPE }
    }

    /// Like [`Loop::new`] for f32, and with [`Shortcuts`].
    #[inline(always)]
    pub(crate) fn cheap<const N: usize, const P: usize, F>(function: F) -> Loop
    where
        F: Fn([f32; N], [f32; P]) -> f32 + Copy,
    {
        let shortcuts = &const {
            Shortcuts {
                halves: [halves::run::<f16, N, P, F>, halves::run::<bf16, N, P, F>],
                repeating: if N > 1 { Some(run_repeating::<N, P, F>) } else { None },
            }
        };
        Loop { shortcuts: Some(shortcuts), ..Loop::new::<true, f32, f32, N, P, F>(function) }
    }

    /// The loop whose operands and result are `dtype`, if that is a half type and there is one.
    pub(super) fn for_half(&self, dtype: DType) -> Option<Loop> {
        let run = self.shortcuts.filter(|_| dtype.is_half())?.halves[usize::from(dtype == DType::BF16)];
        Some(Loop { run, shortcuts: None, operand: dtype, result: dtype, ..*self })
    }

    /// The code that reads only one element of the last operand, if there is such.
    pub(super) fn repeating(&self) -> Option<Code> {
        self.shortcuts?.repeating
    }

    /// Wraps a closure that vectorizes, and a slower one for the elements where that gives NaN.
    #[inline(always)]
    pub(crate) fn with_fallback<T: Element + PartialEq, const N: usize, const P: usize, F, G>(_: F, _: G) -> Loop
    where
        F: Fn([T; N], [T; P]) -> T + Copy,
        G: Fn([T; N], [T; P]) -> T + Copy,
    {
        let run = |output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize| {
            // SAFETY: the contract of `Loop::run`, and values of `F` and `G` were given.
            let (mut run, fast, slow) =
                unsafe { (Run::new(output, operands, parameters, len), conjure::<F>(), conjure::<G>()) };
            if crate::vectorized!(run.attempt(fast)) {
                run.mend(slow);
            }
        };
        Loop { run, shortcuts: None, arity: N, cost: 1, operand: T::DTYPE, result: T::DTYPE }
    }
}

/// # Safety
/// That of [`Loop::run`], but the last of several operands has one element. A value of `F` must have been seen.
unsafe fn run_repeating<const N: usize, const P: usize, F>(
    output: *mut u8,
    operands: &Operands,
    parameters: &Parameters,
    len: usize,
) where
    F: Fn([f32; N], [f32; P]) -> f32 + Copy,
{
    let mut long = *operands;
    long[N - 1] = long[0];
    // SAFETY: the caller's promise, with the first operand standing in for the short one.
    let (run, last, function) =
        unsafe { (Run::new(output, &long, parameters, len), *operands[N - 1].cast::<f32>(), conjure::<F>()) };
    crate::vectorized!(run.apply(
        #[inline(always)]
        |mut arguments: [f32; N], parameters| {
            arguments[N - 1] = last;
            function(arguments, parameters)
        }
    ));
}

/// # Safety
/// A value of `F` must have been seen.
#[inline(always)]
pub(super) unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a pointwise closure captures nothing") };
    // SAFETY: with no bytes, this is a copy of that value.
    unsafe { std::mem::zeroed() }
}

/// The arguments of a loop, with their types. The operands are as long as the output.
struct Run<'a, T, U, const N: usize, const P: usize> {
    output: &'a mut [U],
    operands: [&'a [T]; N],
    parameters: [T; P],
}

impl<T: Element, U, const N: usize, const P: usize> Run<'_, T, U, N, P> {
    /// # Safety
    /// That of [`Loop::run`].
    #[inline]
    unsafe fn new(output: *mut u8, operands: &Operands, parameters: &Parameters, len: usize) -> Self {
        const { assert!(N <= MAX_OPERANDS && P <= MAX_PARAMETERS) };
        // SAFETY: the caller's promise.
        unsafe {
            Run {
                output: std::slice::from_raw_parts_mut(output.cast(), len),
                operands: std::array::from_fn(|k| std::slice::from_raw_parts(operands[k].cast(), len)),
                parameters: std::array::from_fn(|k| parameters[k].to()),
            }
        }
    }

    #[inline(always)]
    fn apply(mut self, function: impl Fn([T; N], [T; P]) -> U) {
        self.visit(
            #[inline(always)]
            |result, operands, parameters| *result = function(operands, parameters),
        );
    }

    #[inline(always)]
    fn visit(&mut self, mut visitor: impl FnMut(&mut U, [T; N], [T; P])) {
        let Run { operands, parameters, .. } = *self;
        let is_long = size_of_val(operands[0]) > AHEAD;
        let stride = STRIDE / size_of::<T>();
        let step = if is_long { stride } else { AHEAD };
        for (piece, results) in self.output.chunks_mut(step).enumerate() {
            let first = piece * step;
            if is_long {
                for operand in operands {
                    prefetch_run(operand.as_ptr().wrapping_add(first).wrapping_byte_add(AHEAD), STRIDE);
                }
                prefetch_run(results.as_ptr().wrapping_byte_add(AHEAD), stride * size_of::<U>());
            }
            for (index, result) in results.iter_mut().enumerate() {
                let mut arguments = [T::default(); N];
                for k in 0..N {
                    // SAFETY: the operands are as long as the output.
                    arguments[k] = unsafe { *operands[k].get_unchecked(first + index) };
                }
                visitor(result, arguments, parameters);
            }
        }
    }
}

impl<T: Element + PartialEq, const N: usize, const P: usize> Run<'_, T, T, N, P> {
    /// Applies `function`, and tells whether it gave any NaN.
    #[inline(always)]
    fn attempt(&mut self, function: impl Fn([T; N], [T; P]) -> T) -> bool {
        let mut declined = false;
        self.visit(
            #[inline(always)]
            |result, operands, parameters| {
                *result = function(operands, parameters);
                declined |= is_nan(*result);
            },
        );
        declined
    }

    #[cold]
    fn mend(&mut self, function: impl Fn([T; N], [T; P]) -> T) {
        self.visit(|result, operands, parameters| {
            if is_nan(*result) {
                *result = function(operands, parameters);
            }
        });
    }
}

/// For a complex number, whether either part is.
#[inline(always)]
#[expect(clippy::eq_op, reason = "only NaN differs from itself")]
fn is_nan<T: PartialEq>(x: T) -> bool {
    x != x
}

/// Builds a [`Function`] from one arm per set of dtypes (see `with_dtype!`); the first arm that matches is used.
///
/// ```text
/// cost 4:
/// #[simd] f32 => |x| math::try_sin(x); or x.sin(),
/// f64 | complexes => |a, b; alpha| a + alpha * b,
/// ```
///
/// Names before the `;` are elements and names after it are scalar parameters, all of the type `T`. `#[simd]`
/// compiles the arm for each instruction set; it is wasted on one that calls the maths library. `#[simd_i64]` does so
/// for i64 alone, which plain x86-64 cannot compare in vectors, and `#[cheap]` for f32 and its [`Shortcuts`]. The
/// expression after `or` is for the elements where the first gives NaN. A function that takes `cost` times as long as
/// an addition is shared between threads that much sooner.
macro_rules! function {
    (cost $factor:literal: $($arms:tt)+) => {
        $crate::pointwise::Function(|dtype| {
            let code = $crate::pointwise::function!($($arms)+).0(dtype)?;
            Some($crate::pointwise::Loop { cost: code.cost * $factor, ..code })
        })
    };
    ($(
        $(#[$simd:ident])? $($set:ident)|+ => |$($operand:ident),+ $(; $($parameter:ident),+)?| $body:expr $(; or $slow:expr)?
    ),+ $(,)?) => {
        $crate::pointwise::Function(|dtype| {
            $($crate::pointwise::function!(
                @arm dtype [$($simd)?] [$($set)+] [$($operand),+] [$($($parameter),+)?] $body, [$($slow)?]
            );)+
            None
        })
    };
    (@arm $dtype:ident $simd:tt [$($set:ident)+] $operands:tt $parameters:tt $body:expr, $slow:tt) => {$(
        tenon_core::for_each_element!(T in $set => if $dtype == <T as tenon_core::Element>::DTYPE {
            return Some($crate::pointwise::function!(@loop T $simd $operands $parameters $body, $slow));
        });
    )+};
    (@loop $T:ident [cheap] $operands:tt $parameters:tt $body:expr, []) => {
        $crate::pointwise::Loop::cheap(
            #[inline(always)]
            |$operands, $parameters| $body,
        )
    };
    (@loop $T:ident $simd:tt $operands:tt $parameters:tt $body:expr, []) => {
        $crate::pointwise::Loop::new::<{ $crate::pointwise::function!(@is $T $simd) }, $T, _, _, _, _>(
            #[inline(always)]
            |$operands, $parameters| $body,
        )
    };
    (@loop $T:ident [simd] $operands:tt $parameters:tt $body:expr, [$slow:expr]) => {
        $crate::pointwise::Loop::with_fallback::<$T, _, _, _, _>(
            #[inline(always)]
            |$operands, $parameters| $body,
            |$operands, $parameters| $slow,
        )
    };
    (@is $T:ident [simd]) => { true };
    (@is $T:ident [simd_i64]) => { matches!(<$T as tenon_core::Element>::DTYPE, tenon_core::DType::I64) };
    (@is $T:ident []) => { false };
}

pub(crate) use function;
