//! The operators' symbols, which the build script writes from their declarations.

#![allow(unused_parens, unused_unsafe, clippy::all, clippy::undocumented_unsafe_blocks)]

use tenon_engine::{Mode, ops};

use crate::api::prelude::*;

include!(concat!(env!("OUT_DIR"), "/shims.rs"));
