//! All the declarations in a source tree.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use proc_macro2::TokenStream;

use crate::{Kind, Literal, Mode, Operator};

#[derive(Default)]
pub struct Library {
    /// The exported operators, in the order of their files and lines. A mode's default is its name or number.
    pub operators: Vec<Operator>,
    pub modes: BTreeMap<String, Mode>,
}

impl Library {
    /// Reads `folder`, which holds one folder per family.
    pub fn read(folder: &Path) -> Result<Library, Box<dyn Error>> {
        let mut library = Library::default();
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let family = path.strip_prefix(folder)?.iter().next().unwrap_or_default().to_string_lossy();
                let source = std::fs::read_to_string(&path)?;
                library.add(&family, &source).map_err(|error| format!("{}: {error}", path.display()))?;
            }
        }
        library.resolve_modes()?;
        library.refuse_collisions()?;
        Ok(library)
    }

    /// The names of the families, sorted.
    pub fn families(&self) -> Vec<&str> {
        let mut families: Vec<&str> = self.operators.iter().map(|operator| &*operator.family).collect();
        families.dedup();
        families
    }

    fn add(&mut self, family: &str, source: &str) -> syn::Result<()> {
        for item in syn::parse_file(source)?.items {
            if let syn::Item::Fn(function) = &item
                && let Some(arguments) = arguments_of("op", &function.attrs)
            {
                let mut operator = Operator::parse(arguments, function)?;
                operator.family = family.to_owned();
                self.operators.extend(operator.exported.then_some(operator));
            } else if let syn::Item::Enum(choices) = &item
                && let Some(arguments) = arguments_of("mode", &choices.attrs)
            {
                self.modes.insert(choices.ident.to_string(), Mode::parse(arguments, choices)?);
            }
        }
        Ok(())
    }

    fn resolve_modes(&mut self) -> Result<(), String> {
        for parameter in self.operators.iter_mut().flat_map(|operator| &mut operator.parameters) {
            let Kind::Mode { name, numbered } = &mut parameter.kind else { continue };
            let mode = self.modes.get(name).ok_or(format!("{name} is not marked #[mode]"))?;
            *numbered = mode.numbered;
            if let Some(Literal::Variant(default)) = &parameter.default {
                let position = mode.variants.iter().position(|(variant, _)| variant == default);
                let position = position.ok_or(format!("{name} has no variant {default}"))?;
                let name = Literal::Text(mode.variants[position].1[0].clone());
                parameter.default = Some(if mode.numbered { Literal::Int(position as i64) } else { name });
            }
        }
        Ok(())
    }

    fn refuse_collisions(&self) -> Result<(), String> {
        let mut owners = BTreeMap::new();
        for operator in &self.operators {
            for symbol in operator.symbols() {
                if let Some(other) = owners.insert(symbol.name.clone(), &operator.function) {
                    let (name, function) = (symbol.name, &operator.function);
                    return Err(format!("{other} and {function} both make {name}: mark one `spelled` or `omit(..)`"));
                }
            }
        }
        Ok(())
    }
}

fn arguments_of(name: &str, attributes: &[syn::Attribute]) -> Option<TokenStream> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident(name))?;
    Some(attribute.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unresolved_collision_names_both_declarations() {
        let source = r#"
            #[doc = "."] #[op(name = "f.one")] pub fn one(x: &Tensor, dim: i64) -> Result<Tensor> {}
            #[doc = "."] #[op(name = "f.many")] pub fn many(x: &Tensor, dims: &[i64]) -> Result<Tensor> {}
        "#;
        let mut library = Library::default();
        library.add("family", source).unwrap();
        assert!(library.refuse_collisions().unwrap_err().starts_with("one and many both make tn_f_tl"));
    }
}
