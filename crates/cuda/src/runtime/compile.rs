//! From CUDA C++ to a function on a GPU.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null;

use tenon_core::{Result, bail, ensure, error};
use tenon_nvidia::Nvrtc;
use tenon_nvidia::driver::Handle;

use super::cache::{self, Image};
use super::gpu::{Gpu, call};
use super::source::{Source, Unit};

/// The compiler recurses deeply, and the host's own thread may have a small stack.
const STACK_BYTES: usize = 64 << 20;

/// Multiply-adds are fused only where the source says so, as on the CPU.
const OPTIONS: [&str; 3] = ["--std=c++17", "--fmad=false", "--device-as-default-execution-space"];

impl Gpu {
    pub(super) fn load(&self, unit: &Unit) -> Result<Handle> {
        let nvrtc = &self.cuda.nvrtc;
        let mut options = OPTIONS.map(String::from).to_vec();
        options.push(self.architecture()?);
        let mut headers = Vec::new();
        gather(&unit.includes, &mut headers);

        let settings = format!("{:?} {options:?}", nvrtc.version());
        let mut parts = vec![settings.as_str(), &unit.entry, &unit.text];
        parts.extend(headers.iter().flat_map(|header| [header.name, header.text]));
        let key = cache::key(&parts);
        let image = match cache::find(&key) {
            Some(image) => image,
            None => {
                let image = on_own_stack(|| compile(nvrtc, unit, &headers, &options))?;
                cache::keep(&key, &image);
                image
            }
        };
        self.insist(|| self.function_of(&image))
    }

    /// For a GPU that is newer than the compiler, the driver finishes the work.
    fn architecture(&self) -> Result<String> {
        let known = self.cuda.nvrtc.architectures();
        match known.iter().copied().filter(|&known| known <= self.capability).max() {
            Some(exact) if exact == self.capability => Ok(format!("--gpu-architecture=sm_{exact}")),
            Some(older) => Ok(format!("--gpu-architecture=compute_{older}")),
            None => bail!(Device, "{} is sm_{}, and NVRTC compiles only for {known:?}", self.device, self.capability),
        }
    }

    /// Machine code goes first, since a driver refuses the PTX of a compiler that is newer than itself.
    fn function_of(&self, Image { name, cubin, ptx }: &Image) -> Result<Handle> {
        let _current = self.make_current()?;
        let (mut module, mut function) = Default::default();
        // SAFETY: the context is current, and the PTX and the name end in a zero.
        unsafe {
            if cubin.is_empty() || call!(self.cuda, cuModuleLoadData(&mut module, cubin.as_ptr().cast())).is_err() {
                call!(self.cuda, cuModuleLoadData(&mut module, ptx.as_ptr().cast()))?;
            }
            call!(self.cuda, cuModuleGetFunction(&mut function, module, name.as_ptr().cast()))?;
        }
        Ok(function)
    }
}

fn gather(sources: &[&'static Source], all: &mut Vec<&'static Source>) {
    for &source in sources {
        if !all.iter().any(|&known| std::ptr::eq(known, source)) {
            all.push(source);
            gather(source.includes, all);
        }
    }
}

fn on_own_stack(work: impl FnOnce() -> Result<Image> + Send) -> Result<Image> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| error!(Memory, "cannot start a thread to compile a kernel: {error}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn compile(nvrtc: &Nvrtc, unit: &Unit, headers: &[&Source], options: &[String]) -> Result<Image> {
    let names = Strings::new(headers.iter().map(|header| header.name));
    let texts = Strings::new(headers.iter().map(|header| header.text));
    let options = Strings::new(options.iter().map(String::as_str));
    let (text, entry) = (terminated(&unit.text), terminated(&unit.entry));
    let mut program = Program { nvrtc, handle: Handle::default() };
    // SAFETY: the strings outlive the program, and the counts are theirs.
    unsafe {
        let own_name = c"unit.cu".as_ptr();
        let count = names.count();
        let create = nvrtc.nvrtcCreateProgram;
        let status = create(&mut program.handle, text.as_ptr(), own_name, count, texts.as_ptr(), names.as_ptr());
        program.check(status, unit)?;
        program.check((nvrtc.nvrtcAddNameExpression)(program.handle, entry.as_ptr()), unit)?;
        program.check((nvrtc.nvrtcCompileProgram)(program.handle, options.count(), options.as_ptr()), unit)?;
        let mut name = null();
        program.check((nvrtc.nvrtcGetLoweredName)(program.handle, entry.as_ptr(), &mut name), unit)?;
        // Warnings are the lint of the kernels.
        debug_assert_eq!(program.log(), "", "in {}", unit.entry);
        Ok(Image {
            name: CStr::from_ptr(name).to_bytes_with_nul().to_vec(),
            cubin: program.fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
            ptx: program.fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX),
        })
    }
}

struct Program<'a> {
    nvrtc: &'a Nvrtc,
    handle: Handle,
}

impl Program<'_> {
    fn check(&self, status: c_int, unit: &Unit) -> Result<()> {
        ensure!(status == 0, Device, "NVRTC failed on {} with status {status}: {}", unit.entry, self.log());
        Ok(())
    }

    fn log(&self) -> String {
        let log = self.fetch(self.nvrtc.nvrtcGetProgramLogSize, self.nvrtc.nvrtcGetProgramLog);
        String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).into()
    }

    /// Empty if the program has no such product.
    fn fetch(
        &self,
        measure: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
        copy: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
    ) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the pointer is to an integer.
        unsafe { measure(self.handle, &mut size) };
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: there is as much room as it asked for.
            unsafe { copy(self.handle, bytes.as_mut_ptr()) };
        }
        bytes
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is our own, or null, which is refused.
        unsafe { (self.nvrtc.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

/// An array of C strings.
struct Strings {
    _owners: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new<'a>(strings: impl Iterator<Item = &'a str>) -> Strings {
        let owners: Vec<CString> = strings.map(terminated).collect();
        Strings { pointers: owners.iter().map(|owner| owner.as_ptr()).collect(), _owners: owners }
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}

fn terminated(text: &str) -> CString {
    CString::new(text).expect("no kernel's source has a zero byte")
}
