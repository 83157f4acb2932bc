//! `abi.lock`: a line for every signature, layout and constant that has been released. Lines are only ever added.

use std::collections::BTreeSet;

use quote::ToTokens;
use tenon_schema::{Library, shims, spelling};

use crate::Result;
use crate::api::{Api, Function};
use crate::output::Output;
use crate::text::list;

const PATH: &str = "abi.lock";
const HEADING: &str =
    "# What a program built against any release relies on. `make generate` appends; nothing may change or go.";

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    let mut current = BTreeSet::from([HEADING.to_owned()]);
    for topic in &api.topics {
        current.extend(syn::parse_file(&std::fs::read_to_string(&topic.path)?)?.items.iter().filter_map(line));
    }
    for family in library.families() {
        current.extend(syn::parse_file(&shims::source(library, family))?.items.iter().filter_map(line));
    }
    for symbol in
        library.operators.iter().flat_map(|operator| operator.symbols()).filter(|symbol| !symbol.dropped.is_empty())
    {
        let defaults = symbol.dropped.iter().filter_map(|parameter| Some(format!("{:?}", parameter.default.as_ref()?)));
        current.insert(format!("short {} = {} with {}", symbol.name, symbol.full_name, list(defaults)));
    }
    output.write(PATH, &extended(&std::fs::read_to_string(PATH)?, current)?)
}

fn extended(locked: &str, mut current: BTreeSet<String>) -> Result<String> {
    let broken: Vec<_> = locked.lines().filter(|&line| !current.remove(line)).collect();
    match broken.is_empty() {
        true => Ok(locked.to_owned() + &current.into_iter().map(|line| line + "\n").collect::<String>()),
        false => Err(format!("this would break the ABI. These have changed or gone:\n{}", broken.join("\n")).into()),
    }
}

fn line(item: &syn::Item) -> Option<String> {
    let readable = |ty: &str| ty.replace("*const", "*const ").replace("*mut", "*mut ").replace("unsafeextern\"C\"", "");
    let fields = |fields: &mut dyn Iterator<Item = &syn::Field>| {
        list(fields.map(|field| format!("{}: {}", field.ident.to_token_stream(), spelling(&field.ty))))
    };
    let (kind, name, rest) = match item {
        syn::Item::Fn(item) if item.sig.abi.is_some() => {
            let Function { parameters, returns, .. } = Function::parse(item);
            ("fn", &item.sig.ident, format!("({}) -> {returns}", list(parameters.into_iter().map(|(_, ty)| ty))))
        }
        syn::Item::Const(item) => {
            ("const", &item.ident, format!(": {} = {}", spelling(&item.ty), item.expr.to_token_stream()))
        }
        syn::Item::Type(item) => ("type", &item.ident, format!(" = {}", spelling(&item.ty))),
        syn::Item::Struct(item) => ("struct", &item.ident, format!(" {{{}}}", fields(&mut item.fields.iter()))),
        syn::Item::Union(item) => ("union", &item.ident, format!(" {{{}}}", fields(&mut item.fields.named.iter()))),
        _ => return None,
    };
    name.to_string().to_lowercase().starts_with("tn_").then(|| format!("{kind} {name}{}", readable(&rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(source: &str) -> BTreeSet<String> {
        syn::parse_file(source).unwrap().items.iter().filter_map(line).collect()
    }

    #[test]
    fn additions_are_appended_and_changes_refused() {
        let released = r#"extern "C" fn tn_z(n: i64) -> i32 {} struct tn_s { a: i32, b: i32 } const TN_C: i32 = 1;"#;
        let locked = extended("", lines(released)).unwrap();
        let grown = extended(&locked, lines(&format!(r#"{released} extern "C" fn tn_a() -> i32 {{}}"#))).unwrap();
        assert_eq!(grown, format!("{locked}fn tn_a() -> i32\n"));
        assert_eq!(extended(&locked, lines(&released.replace("n: i64", "renamed: i64"))).unwrap(), locked);
        for (old, new) in [("n: i64", "n: i32"), ("tn_z", "tn_y"), ("a: i32, b: i32", "b: i32, a: i32"), ("= 1", "= 2")]
        {
            assert!(extended(&locked, lines(&released.replace(old, new))).is_err(), "{old} to {new}");
        }
    }
}
