//! NVIDIA's libraries, each of which is used only if `TENON_CUDA_USE` names it.
//!
//! A library is loaded when it is first asked for work. A case that it does not take is [`Outcome::Declined`].

pub(crate) mod cublaslt;
pub(crate) mod cudnn;
pub(crate) mod cufft;
mod recent;
mod settings;

use std::ffi::c_int;

use parking_lot::Mutex;
use tenon_core::{DType, Device, Error, Result, error};
use tenon_nvidia::driver::Handle;

use crate::job::{Job, Outcome};

/// What a library keeps for one GPU. It lasts as long as the process.
trait Session: Sized {
    /// As `TENON_CUDA_USE` spells it.
    const NAME: &str;

    /// Loads the library that goes with this `major` version of CUDA. The GPU's context is current.
    fn open(major: c_int, stream: Handle) -> Result<Self>;
}

/// Neither a library's handle nor its plans may be used by two threads at once.
struct Sessions<S>(Mutex<Vec<(Device, S)>>);

impl<S: Session> Sessions<S> {
    const fn new() -> Self {
        Sessions(Mutex::new(Vec::new()))
    }

    fn with(&self, job: &Job<'_>, work: impl FnOnce(&mut S) -> Result<Outcome>) -> Result<Outcome> {
        if !settings::uses(S::NAME)? {
            return Ok(Outcome::Declined);
        }
        let gpu = job.gpu;
        let mut sessions = self.0.lock();
        let index = sessions.iter().position(|&(device, _)| device == gpu.device).unwrap_or(sessions.len());
        if index == sessions.len() {
            sessions.push((gpu.device, gpu.on_stream(|stream| S::open(gpu.cuda.major, stream))?));
        }
        work(&mut sessions[index].1)
    }
}

fn unloadable<S: Session>(reason: String) -> Error {
    error!(Device, "{} names {}, but {reason}", settings::USE, S::NAME)
}

/// Calls a function of a library, whose table has a `check` for its status. It gives whether the case is supported.
macro_rules! attempt {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($function), ($api.$function)($($argument),*))
    };
}

/// The same, for a function that supports every case.
macro_rules! call {
    ($api:expr, $function:ident $arguments:tt) => {
        $crate::libraries::attempt!($api, $function $arguments).and_then(|is_supported| {
            tenon_core::ensure!(is_supported, Device, "{} is not supported", stringify!($function));
            Ok(())
        })
    };
}

use {attempt, call};

fn outcome(is_supported: bool) -> Outcome {
    if is_supported { Outcome::Launched } else { Outcome::Declined }
}

/// A descriptor, with the function that destroys it.
struct Owned {
    handle: Handle,
    destroy: unsafe extern "C" fn(Handle) -> c_int,
}

impl Owned {
    fn new(
        create: impl FnOnce(&mut Handle) -> Result<()>,
        destroy: unsafe extern "C" fn(Handle) -> c_int,
    ) -> Result<Owned> {
        let mut handle = Handle::default();
        create(&mut handle).map(|()| Owned { handle, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is our own. A library is done with a descriptor once the call that took it returns.
        unsafe { (self.destroy)(self.handle) };
    }
}

/// A `cudaDataType`.
fn data_type(dtype: DType) -> Option<c_int> {
    Some(match dtype {
        DType::F32 => 0,
        DType::F64 => 1,
        DType::F16 => 2,
        DType::C64 => 4,
        DType::C128 => 5,
        DType::BF16 => 14,
        _ => return None,
    })
}

/// The factors 0 and 1 as the libraries read them from the host, for elements of `dtype`: real, complex or half.
#[repr(C, align(16))]
struct Factor([u8; 16]);

impl Factor {
    const ZERO: Factor = Factor([0; 16]);

    fn one(dtype: DType) -> Factor {
        let mut one = Factor::ZERO;
        match dtype.to_real() {
            DType::F64 => one.0[..8].copy_from_slice(&1f64.to_ne_bytes()),
            _ => one.0[..4].copy_from_slice(&1f32.to_ne_bytes()),
        }
        one
    }
}
