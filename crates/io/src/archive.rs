//! Zip archives, which hold `.npz` files and PyTorch's checkpoints.

use std::io::Read;

use tenon_core::{Error, Result, ensure, error};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::limits;
use crate::source::{Source, Stream, failure};

/// No deflated data grows by more than this.
const LARGEST_RATIO: u64 = 1032;

pub struct Archive<'a> {
    zip: ZipArchive<&'a mut dyn Stream>,
    names: Vec<String>,
}

fn damaged(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => failure(error),
        other => error!(Format, "the zip archive is cut off or damaged: {other}"),
    }
}

impl<'a> Archive<'a> {
    /// Checks every member's size, so that reading can trust it.
    pub fn open(stream: &'a mut dyn Stream) -> Result<Self> {
        let mut unclaimed = Source::at(stream, 0)?.remaining();
        let mut zip = ZipArchive::new(stream).map_err(damaged)?;
        // Without its directory, a file would pass for the last archive that it stores as a member.
        ensure!(zip.offset() == 0, Format, "the zip archive is cut off or damaged: its directory is missing");
        limits::ENTRIES.check(zip.len())?;
        let mut names = Vec::new();
        let mut inflated = 0u64;
        for index in 0..zip.len() {
            let member = zip.by_index_raw(index).map_err(damaged)?;
            let name = member.name().map_err(damaged)?.into_owned();
            let size = member.size();
            let stored = member.compressed_size();
            let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { LARGEST_RATIO };
            inflated = inflated.saturating_add(if ratio == 1 { 0 } else { size });
            limits::INFLATED.check(inflated)?;
            let fits = stored <= unclaimed && size <= stored.saturating_mul(ratio);
            ensure!(fits, Format, "the zip archive is damaged: {name:?} cannot have {size} bytes");
            unclaimed -= stored;
            names.push(name);
        }
        Ok(Archive { zip, names })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn contains(&self, name: &str) -> bool {
        self.zip.index_for_name(name).is_some()
    }

    /// Lets `read` read a member, and then verifies its checksum.
    pub fn read<R>(&mut self, name: &str, read: impl FnOnce(&mut Source<'_>) -> Result<R>) -> Result<R> {
        ensure!(self.contains(name), Format, "the archive lacks its member {name:?}");
        let mut member = self.zip.by_name(name).map_err(damaged)?;
        // PyTorch can be told to leave checksums out.
        let size = member.size();
        let has_checksum = member.crc32() != 0;
        let mut source = Source::new(&mut member, size);
        let result = read(&mut source)?;
        if has_checksum {
            source.skip(source.remaining())?;
            ensure!(member.read(&mut [0]).map_err(failure)? == 0, Format, "{name:?} is longer than its {size} bytes");
        }
        Ok(result)
    }
}
