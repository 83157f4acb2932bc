//! Running a kernel on both devices, and comparing.

use tenon_core::{
    DType, Device, Element, Input, Inputs, Kernel, Layout, Output, Result, Scalar, Storage, Strided, c128, with_dtype,
};
use tenon_cuda::Operand;

pub const GPU: Device = Device::Cuda(0);

/// Seeded values.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 29) >> 11) as usize % limit
    }

    /// From -2 to 2.
    pub fn real(&mut self) -> f64 {
        self.below(1 << 30) as f64 / f64::from(1 << 28) - 2.0
    }

    /// Floats from -2 to 2, and small integers.
    pub fn array(&mut self, dtype: DType, sizes: &[i64]) -> Array {
        Array::from_fn(dtype, sizes, |_| match dtype {
            DType::Bool => Scalar::from(self.below(2) == 1),
            _ if dtype.is_unsigned() => (self.below(10) as i64).into(),
            _ if dtype.is_integer() => (self.below(19) as i64 - 9).into(),
            _ => c128::new(self.real(), self.real()).into(),
        })
    }

    /// From 0 to below `limit`.
    pub fn indices(&mut self, limit: usize, sizes: &[i64]) -> Array {
        Array::from_fn(DType::I64, sizes, |_| self.below(limit) as i64)
    }
}

/// An operand's bytes, on the host.
#[derive(Clone)]
pub struct Array {
    pub dtype: DType,
    pub layout: Layout,
    bytes: Vec<u8>,
    stays_on_host: bool,
}

impl Array {
    /// A contiguous output for a kernel to fill. Its bytes are all ones, which is NaN in every float type.
    pub fn blank(dtype: DType, sizes: &[i64]) -> Array {
        let layout = Layout::contiguous(sizes).unwrap();
        Array { dtype, bytes: vec![0xff; layout.numel() as usize * dtype.size()], layout, stays_on_host: false }
    }

    /// `element` is given each row-major index.
    pub fn from_fn<S: Into<Scalar>>(dtype: DType, sizes: &[i64], mut element: impl FnMut(usize) -> S) -> Array {
        let mut array = Array::blank(dtype, sizes);
        for (index, place) in array.bytes.chunks_mut(dtype.size()).enumerate() {
            let value: Scalar = element(index).into();
            with_dtype!(dtype, T in all => {
                // SAFETY: the place is one element wide.
                unsafe { place.as_mut_ptr().cast::<T>().write_unaligned(value.to()) };
                Ok(())
            })
            .unwrap();
        }
        array
    }

    pub fn of<T: Element>(elements: &[T], sizes: &[i64]) -> Array {
        Array::from_fn(T::DTYPE, sizes, |index| elements[index])
    }

    /// The same bytes under another layout.
    pub fn viewed(self, sizes: &[i64], strides: &[i64], offset: i64) -> Array {
        Array { layout: Layout::new(sizes, strides, offset), ..self }
    }

    /// An input that the twin finds in the host's memory.
    pub fn on_host(self) -> Array {
        Array { stays_on_host: true, ..self }
    }

    /// All of its bytes as elements, those in the gaps of its layout too.
    pub fn elements(&self) -> Vec<Scalar> {
        let read = |place: &[u8]| {
            // SAFETY: the place is one element wide.
            with_dtype!(self.dtype, T in all => Ok(unsafe { place.as_ptr().cast::<T>().read_unaligned() }.into()))
        };
        self.bytes.chunks(self.dtype.size()).map(|place| read(place).unwrap()).collect()
    }

    fn store(&self, device: Device) -> Storage {
        let device = if self.stays_on_host { Device::Cpu } else { device };
        let storage = tenon_cuda::allocate(self.bytes.len(), device).unwrap();
        // SAFETY: they are equally long.
        unsafe { tenon_cuda::write(device, storage.data(), self.bytes.as_ptr(), self.bytes.len()) }.unwrap();
        storage
    }

    fn within(&self, storage: &Storage) -> Operand<'_> {
        let data = storage.data().wrapping_add(self.layout.offset as usize * self.dtype.size());
        let place = Strided::at(data, self.dtype, &self.layout.sizes, &self.layout.strides);
        Operand { device: storage.device(), place }
    }

    fn with_bytes_of(&self, storage: &Storage) -> Array {
        let mut array = self.clone();
        // SAFETY: they are equally long.
        unsafe { tenon_cuda::read(storage.device(), array.bytes.as_mut_ptr(), storage.data(), storage.bytes()) }
            .unwrap();
        array
    }
}

/// What a run left in its outputs.
pub struct Run {
    pub outcome: Result<()>,
    pub outputs: Vec<Array>,
}

/// Runs `kernel` on copies of the operands.
pub fn run(device: Device, kernel: &dyn Kernel, inputs: &[Option<&Array>], outputs: &[&Array]) -> Run {
    let sources = Vec::from_iter(inputs.iter().map(|input| input.map(|input| (input, input.store(device)))));
    let sinks = Vec::from_iter(outputs.iter().map(|&output| (output, output.store(device))));
    let inputs = Vec::from_iter(sources.iter().map(|source| source.as_ref().map(|(array, at)| array.within(at))));
    let outputs = Vec::from_iter(sinks.iter().map(|(array, at)| array.within(at)));
    // SAFETY: the storages are this run's own.
    let outcome = unsafe {
        if device == Device::Cpu {
            let as_input =
                |x: &Option<_>| x.map(|x: Operand<'_>| Input::new(x.data(), x.dtype(), x.sizes(), x.strides()));
            let inputs = Vec::from_iter(inputs.iter().map(as_input));
            let outputs = outputs.iter().map(|x| Output::new(x.data().cast_mut(), x.dtype(), x.sizes(), x.strides()));
            kernel.run(&Inputs(&inputs), &mut Vec::from_iter(outputs))
        } else {
            tenon_cuda::run(kernel, &inputs, &outputs, true)
        }
    };
    Run { outcome, outputs: sinks.iter().map(|(array, at)| array.with_bytes_of(at)).collect() }
}

/// How far a float may be from the CPU's.
#[derive(Clone, Copy)]
pub enum Within {
    Exactly,
    /// This many roundings of the element itself.
    Roundings(f64),
    /// This many roundings of the largest finite element, for sums that are taken in another order.
    RoundingsOfLargest(f64),
}

/// Checks that the twin of `kernel` gives what the CPU does, with no trip to the host. Gives the twin's outputs.
#[track_caller]
pub fn compare(kernel: &dyn Kernel, inputs: &[Option<&Array>], outputs: &[&Array], within: Within) -> Vec<Array> {
    compare_pair(kernel, kernel, inputs, outputs, within)
}

/// [`compare`] for a kernel with state, which needs one value for each device.
#[track_caller]
pub fn compare_pair(
    on_cpu: &dyn Kernel,
    on_gpu: &dyn Kernel,
    inputs: &[Option<&Array>],
    outputs: &[&Array],
    within: Within,
) -> Vec<Array> {
    let shapes = Vec::from_iter(inputs.iter().map(|input| input.map(|input| (input.dtype, &input.layout))));
    let what = format!("{on_gpu:?} of {shapes:?}");
    let expected = run(Device::Cpu, on_cpu, inputs, outputs);
    let ours = run(GPU, on_gpu, inputs, outputs);
    expected.outcome.unwrap_or_else(|error| panic!("{what}, on the CPU: {error}"));
    ours.outcome.unwrap_or_else(|error| panic!("{what}: {error}"));
    for (index, (ours, expected)) in ours.outputs.iter().zip(&expected.outputs).enumerate() {
        assert_close(ours, expected, within, &format!("output {index} of {what}"));
    }
    assert_eq!(tenon_cuda::host_fallbacks(), 0, "{what}, or a test beside it, made a trip to the host");
    ours.outputs
}

/// Checks that the twin refuses in the CPU's words. Gives what it left in the outputs.
#[track_caller]
pub fn refuses(kernel: &dyn Kernel, inputs: &[Option<&Array>], outputs: &[&Array]) -> Vec<Array> {
    let expected = run(Device::Cpu, kernel, inputs, outputs).outcome.unwrap_err();
    let ours = run(GPU, kernel, inputs, outputs);
    let error = ours.outcome.unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (expected.kind(), expected.to_string()));
    ours.outputs
}

#[track_caller]
pub fn assert_close(ours: &Array, expected: &Array, within: Within, what: &str) {
    let (epsilon, smallest) = match ours.dtype.to_real() {
        DType::F16 => (2f64.powi(-10), 2f64.powi(-14)),
        DType::BF16 => (2f64.powi(-7), f32::MIN_POSITIVE.into()),
        DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    let magnitude = |z: c128| [z.re, z.im].into_iter().filter(|x| x.is_finite()).map(f64::abs).fold(smallest, f64::max);
    let is_inexact = ours.dtype.is_inexact();
    let ours = ours.elements();
    let expected = expected.elements();
    let largest = expected.iter().map(|value| magnitude(value.to())).fold(0.0, f64::max);
    for (index, (ours, expected)) in ours.into_iter().zip(expected).enumerate() {
        let (a, b): (c128, c128) = (ours.to(), expected.to());
        let bound = match within {
            Within::Exactly => 0.0,
            Within::Roundings(count) => count * epsilon * magnitude(b),
            Within::RoundingsOfLargest(count) => count * epsilon * largest,
        };
        let agrees = |a: f64, b: f64| a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= bound;
        let is_close = if is_inexact { agrees(a.re, b.re) && agrees(a.im, b.im) } else { ours == expected };
        assert!(is_close, "element {index} is {ours:?} for {expected:?}, in {what}");
    }
}
