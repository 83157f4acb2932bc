//! Writes the operators' `extern "C"` shims to `OUT_DIR`, and names the shared library.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tenon_schema::{Library, shims};

const DECLARATIONS: &str = "crates/engine/src/ops";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DECLARATIONS}");
    let library = Library::read(Path::new(DECLARATIONS))?;
    // A module for each family lets the compiler work on them side by side.
    let module = |family| format!("mod {family} {{\nuse super::*;\n{}}}\n", shims::source(&library, family));
    let source: String = library.families().into_iter().map(module).collect();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("shims.rs"), source)?;

    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // The team's threads run our code until the process ends, so `dlclose` must leave it mapped.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtenon.so.1,-z,nodelete");
    }
    Ok(())
}
