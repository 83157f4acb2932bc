//! The generated part of the Haskell binding.
//!
//! Each C function gets a stub that takes its arguments from an array of words, so that one written foreign import
//! makes every call. A shortened symbol is its full one with the defaults filled in.

mod call;
mod options;
mod plain;
mod raw;
mod spelling;

use heck::ToUpperCamelCase;
use tenon_schema::{Library, Operator};

use crate::Result;
use crate::api::Api;
use crate::output::{NOTICE, Output};
use crate::signature::{Object, Signature, full_symbols};
use crate::text::{heading, joined};

const FOLDER: &str = "bindings/haskell/generated";

/// What a module exports, with its source.
struct Definition {
    export: String,
    source: String,
}

/// A heading for Haddock, which may be empty, and what stands under it.
type Section = (String, Vec<Definition>);

struct Modules<'a>(&'a Output);

impl Modules<'_> {
    fn write(&self, name: &str, summary: &str, exports: &str, body: &str) -> Result<()> {
        let pragmas = "{-# LANGUAGE FlexibleContexts, MonoLocalBinds, NoImplicitPrelude #-}\n{-# OPTIONS_GHC -O0 #-}";
        let text = format!("-- {NOTICE}\n{pragmas}\n\n-- | {summary}\nmodule {name} (\n{exports}) where\n\n{body}");
        self.0.write(&format!("{FOLDER}/{}.hs", name.replace('.', "/")), &text)
    }

    fn define(&self, name: &str, summary: &str, imports: &str, sections: &[Section]) -> Result<()> {
        let mut exports = String::new();
        let mut body = format!("import Tenon.Internal.Binding\n{imports}");
        for (title, definitions) in sections.iter().filter(|(_, definitions)| !definitions.is_empty()) {
            exports.extend((!title.is_empty()).then(|| format!("  -- * {title}\n")));
            exports.extend(definitions.iter().map(|definition| format!("  {},\n", definition.export)));
            body.extend(definitions.iter().map(|definition| &*definition.source));
        }
        self.write(name, summary, &exports, &body)
    }

    /// A module that only exports others, each under a heading.
    fn gather(&self, name: &str, summary: &str, parts: &[(String, String)]) -> Result<()> {
        let exports: String = parts.iter().map(|(title, part)| format!("  -- * {title}\n  module {part},\n")).collect();
        let imports: String = parts.iter().map(|(_, part)| format!("import {part}\n")).collect();
        self.write(name, summary, &exports, &imports)
    }

    /// Writes a module for each family, and gives their headings and names.
    fn by_family(
        &self,
        library: &Library,
        parent: &str,
        define: fn(&Library, &Operator) -> Vec<Definition>,
    ) -> Result<Vec<(String, String)>> {
        let write = |(title, definitions): Section, family: &str| {
            let name = format!("{parent}.{}", family.to_upper_camel_case());
            self.define(&name, &format!("{title}."), "", &[(String::new(), definitions)])?;
            Ok((title, name))
        };
        families(library, define)
            .into_iter()
            .zip(library.families())
            .map(|(part, family)| write(part, family))
            .collect()
    }
}

fn families(library: &Library, define: fn(&Library, &Operator) -> Vec<Definition>) -> Vec<Section> {
    let section = |operators: &[Operator]| {
        (heading(&operators[0].family), operators.iter().flat_map(|operator| define(library, operator)).collect())
    };
    library.operators.chunk_by(|a, b| a.family == b.family).map(section).collect()
}

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    let modules = Modules(output);

    let mut parts = modules.by_family(library, "Tenon.Raw", raw::functions)?;
    let imports: String = parts.iter().map(|(_, part)| format!("import {part}\n")).collect();
    modules.define("Tenon.Raw.Methods", "Methods.", &imports, &[(String::new(), raw::methods(library))])?;
    parts.push(("Methods".into(), "Tenon.Raw.Methods".into()));
    parts.push(("Methods that are no operators".into(), "Tenon.Raw.Queries".into()));
    modules.gather(
        "Tenon.Raw",
        "Every operator's symbols, in @IO@, under the names that libtorch-ffi gives them.",
        &parts,
    )?;

    let parts = modules.by_family(library, "Tenon.Operators", plain::operator)?;
    let summary = "Each operator with its required arguments, and as @...With@ with all of them.";
    modules.gather("Tenon.Operators", summary, &parts)?;

    let mut sections = vec![("Choices".to_owned(), library.modes.values().map(options::choice).collect())];
    sections.extend(families(library, options::operator));
    for object in [Object("layer"), Object("optimizer"), Object("loader")] {
        let definitions = api.members(Some(object)).iter().flat_map(options::member).collect();
        sections.push((format!("{}s", object.class()), definitions));
    }
    modules.define("Tenon.Options", options::SUMMARY, options::IMPORTS, &sections)?;

    let mut signatures = Vec::new();
    for owner in Object::ALL.into_iter().map(Some).chain([None]) {
        let members = api.members(owner);
        let define = |members: &[Signature]| members.iter().flat_map(plain::member).collect();
        if let Some(object) = owner {
            let name = format!("Tenon.{}", object.class());
            modules.define(&name, "Import this qualified.", "", &[(String::new(), define(&members))])?;
        } else {
            let topics = members.chunk_by(|a, b| a.family == b.family);
            let sections: Vec<_> = topics.map(|topic| (heading(&topic[0].family), define(topic))).collect();
            modules.define("Tenon.Library", "The functions that belong to no object.", "", &sections)?;
        }
        signatures.extend(members);
    }

    for operator in &library.operators {
        signatures.extend(full_symbols(operator).iter().map(|symbol| Signature::of_symbol(library, operator, symbol)));
    }
    let stubs: String = signatures.iter().map(call::stub).collect();
    output.write(&format!("{FOLDER}/stubs.c"), &format!("// {NOTICE}\n#include \"runtime.h\"\n\n{stubs}"))
}

/// The types of the plain form.
pub fn synopsis(library: &Library, operator: &Operator) -> String {
    types_of(&plain::operator(library, operator), "")
}

/// The types of a function that is no operator.
pub fn member_synopsis(signature: &Signature) -> String {
    let module = signature.member().0.map_or(String::new(), |object| object.class() + ".");
    types_of(&plain::member(signature), &module)
}

fn types_of(definitions: &[Definition], module: &str) -> String {
    let lines = definitions.iter().flat_map(|definition| definition.source.lines());
    let types = lines.filter(|line| line.contains(" :: ") && !line.starts_with("foreign"));
    joined(types.map(|line| format!("{module}{line}")), "\n")
}
