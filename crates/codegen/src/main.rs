//! Writes everything that follows from the declarations: `tenon-codegen FOLDER`, from the root of the source tree.

mod api;
mod header;
mod list;
mod output;

use std::path::Path;

use tenon_schema::Library;

use crate::api::Api;
use crate::output::Output;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).ok_or("usage: tenon-codegen FOLDER")?;
    let library = Library::read(Path::new("crates/engine/src/ops"))?;
    let api = Api::read(Path::new("src/api"))?;
    let output = Output::new(folder.into());
    header::write(&library, &api, &output)?;
    list::write(&library, &api, &output)
}
