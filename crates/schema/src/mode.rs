//! Enums that cross the C ABI as a name or a number.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::{Error, LitStr, Result, Token};

pub struct Mode {
    pub name: String,
    /// Whether C passes a variant's position, as PyTorch does for a loss's reduction, and not its name.
    pub numbered: bool,
    /// Each variant with the names that it goes by. The first is its own and the others are aliases.
    pub variants: Vec<(syn::Ident, Vec<String>)>,
}

impl Mode {
    /// Reads `#[mode(arguments)] item`.
    pub fn parse(arguments: TokenStream, item: &syn::ItemEnum) -> Result<Mode> {
        let numbered = !arguments.is_empty();
        if numbered && arguments.to_string() != "numbered" {
            return Err(Error::new_spanned(arguments, "expected `numbered`"));
        }
        let variant = |variant: &syn::Variant| {
            let names = match variant.attrs.iter().find(|attribute| attribute.path().is_ident("names")) {
                Some(names) => {
                    let names = names.parse_args_with(Punctuated::<LitStr, Token![,]>::parse_separated_nonempty)?;
                    names.iter().map(LitStr::value).collect()
                }
                None => vec![variant.ident.to_string().to_snake_case()],
            };
            Ok((variant.ident.clone(), names))
        };
        let variants = item.variants.iter().map(variant).collect::<Result<_>>()?;
        Ok(Mode { name: item.ident.to_string(), numbered, variants })
    }
}
