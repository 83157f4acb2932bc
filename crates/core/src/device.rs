//! Where a storage lives.

use std::fmt;

use crate::{Result, ensure};

/// A place that holds tensor data and runs kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's processors and memory.
    #[default]
    Cpu,
}

impl Device {
    /// Every device of this machine that Tenon can use.
    pub fn all() -> &'static [Device] {
        &[Device::Cpu]
    }

    /// The C ABI's number for this device: `kind << 16 | index`.
    pub fn code(self) -> i32 {
        match self {
            Device::Cpu => 0,
        }
    }

    /// The device with the C ABI's number `code`.
    pub fn from_code(code: i32) -> Result<Device> {
        ensure!(
            code == 0,
            Device,
            "no device of kind {} and index {}: there is only the CPU (0)",
            code >> 16,
            code & 0xffff
        );
        Ok(Device::Cpu)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Device::Cpu => f.write_str("cpu"),
        }
    }
}
