//! The expansion of `#[mode]`.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use tenon_schema::Mode;

pub fn expand(arguments: TokenStream, mut item: syn::ItemEnum) -> syn::Result<TokenStream> {
    let mode = Mode::parse(arguments, &item)?;
    for variant in &mut item.variants {
        variant.attrs.retain(|attribute| !attribute.path().is_ident("names"));
    }
    let (name, noun) = (&item.ident, mode.name.to_snake_case().replace('_', " "));
    let variants = mode.variants.iter().map(|(variant, names)| quote!((Self::#variant, &[#(#names),*])));
    Ok(quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #item

        impl crate::Mode for #name {
            const NOUN: &'static str = #noun;
            const VARIANTS: &'static [(Self, &'static [&'static str])] = &[#(#variants),*];
        }
    })
}
