//! The C functions that are not operators, read from their Rust source.

use std::path::{Path, PathBuf};

use quote::ToTokens;
use tenon_schema::{documentation, spelling};

use crate::Result;
use crate::signature::{Object, Signature};

pub struct Api {
    pub topics: Vec<Topic>,
}

/// One file of the C ABI's source, which becomes one header.
pub struct Topic {
    pub name: String,
    pub path: PathBuf,
    pub documentation: String,
    /// The names of the types that it declares.
    pub types: Vec<String>,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub name: String,
    pub topic: String,
    pub documentation: String,
    /// The name and the Rust type of each.
    pub parameters: Vec<(String, String)>,
    pub returns: String,
    /// The constant that is named after it, such as `TN_COMPILE_STRICT`, if its flags are that one alone.
    pub own_flag: Option<String>,
}

impl Api {
    pub fn read(folder: &Path) -> Result<Api> {
        let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| !path.ends_with("mod.rs"));
        paths.sort();
        Ok(Api { topics: paths.into_iter().map(Topic::read).collect::<Result<_>>()? })
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.topics.iter().flat_map(|topic| &topic.functions)
    }

    /// The functions that bindings generate for `owner`. Those with raw pointers, and those that manage handles and messages, are
    /// for each written runtime.
    pub fn members(&self, owner: Option<Object>) -> Vec<Signature> {
        let is_plumbing = |name: &str| {
            let manages_a_handle = ["_retain", "_release", "_repoint"].iter().any(|end| name.ends_with(end));
            manages_a_handle || name.contains("_scope_") || name.contains("_error")
        };
        let topics = self.topics.iter().filter(|topic| topic.name != "list");
        let functions = topics.flat_map(|topic| &topic.functions).filter(|function| !is_plumbing(&function.name));
        functions.filter_map(Function::signature).filter(|signature| signature.member().0 == owner).collect()
    }
}

impl Topic {
    fn read(path: PathBuf) -> Result<Topic> {
        let file = syn::parse_file(&std::fs::read_to_string(&path)?)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut types, mut functions) = (Vec::new(), Vec::new());
        for item in &file.items {
            match item {
                syn::Item::Fn(item) if item.sig.ident.to_string().starts_with("tn_") => {
                    let function = Function::parse(item);
                    let own_flag = own_flag(&file, &function.name);
                    functions.push(Function { topic: name.clone(), own_flag, ..function });
                }
                syn::Item::Type(syn::ItemType { ident, .. }) | syn::Item::Struct(syn::ItemStruct { ident, .. }) => {
                    types.extend(Some(ident.to_string()).filter(|name| name.starts_with("tn_")));
                }
                _ => {}
            }
        }
        Ok(Topic { name, path, documentation: documentation(&file.attrs), types, functions })
    }
}

fn own_flag(file: &syn::File, function: &str) -> Option<String> {
    let prefix = format!("{}_", function.to_uppercase());
    let mut flags = file.items.iter().filter_map(|item| match item {
        syn::Item::Const(item) if item.ident.to_string().starts_with(&prefix) => Some(item),
        _ => None,
    });
    let flag = flags.next()?;
    let is_bool = flag.expr.to_token_stream().to_string() == "1" && flags.next().is_none();
    assert!(is_bool, "the bindings pass the flags of {function} as a bool, so it can have only the flag 1");
    Some(flag.ident.to_string())
}

impl Function {
    pub fn parse(item: &syn::ItemFn) -> Function {
        let parameter = |input: &syn::FnArg| {
            let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = input else { unreachable!("C has no methods") };
            (pat.to_token_stream().to_string(), spelling(ty))
        };
        let syn::ReturnType::Type(_, returns) = &item.sig.output else { panic!("{} returns nothing", item.sig.ident) };
        Function {
            name: item.sig.ident.to_string(),
            topic: String::new(),
            documentation: documentation(&item.attrs),
            parameters: item.sig.inputs.iter().map(parameter).collect(),
            returns: spelling(returns),
            own_flag: None,
        }
    }
}
