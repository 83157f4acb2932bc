//! Writes everything that follows from the declarations: `tenon-codegen FOLDER`, from the root of the source tree.

mod api;
mod convention;
mod cpp;
mod haskell;
mod header;
mod list;
mod lock;
mod ocaml;
mod output;
mod raven;
mod reference;
mod signature;
mod text;
mod work;

use std::path::Path;
use std::process::ExitCode;

use tenon_schema::Library;

use crate::api::Api;
use crate::output::Output;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    generate().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn generate() -> Result<()> {
    let folder = std::env::args_os().nth(1).ok_or("usage: tenon-codegen FOLDER")?;
    let library = Library::read(Path::new("crates/engine/src/ops"))?;
    let api = Api::read(Path::new("src/api"))?;
    let output = Output::new(folder.into());
    for write in [lock::write, list::write, cpp::write, haskell::write, ocaml::write] {
        write(&library, &api, &output)?;
    }
    raven::write(&output)?;
    let prototypes = header::write(&library, &api, &output)?;
    reference::write(&library, &api, &prototypes, &output)
}
