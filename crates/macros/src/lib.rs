//! The attributes that declare operators and their modes. `docs/architecture.md` shows them in use.

mod mode;
mod operator;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Declares an operator: its Rust functions and methods here, and through the generators its C symbols.
///
/// | tag | meaning |
/// |---|---|
/// | `name = "add.Tensor"` | PyTorch's name and overload, if they are not the function's |
/// | `inplace`, `out` | it also has that form |
/// | `view` | the result shares the input's storage, and the in-place form changes the input's shape |
/// | `pointwise`, `cumulative`, `permuting` | how dimension names pass through |
/// | `impure` | it draws random numbers or writes to an argument, which its signature does not show |
/// | `returns(values, indices)` | the names of the results |
/// | `spelled` | the full symbols carry the overload's name |
/// | `omit(t, out_tt)` | shortened symbols to leave to another overload |
///
/// `fn add(input, other, #[default(1)] alpha)` gives `add(input, other)` and `add_with(input, other, alpha)`,
/// `add_` and `add_with_`, and `add_out(out, input, other, alpha)`. A body that takes a `Call` first may build a
/// primitive or a view with it, or hand it on as `call.add(input, other, alpha)`, so that the last step of an
/// in-place call writes straight to its destination. An operator that is not `pub` stays out of the C ABI.
#[proc_macro_attribute]
pub fn op(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = operator::expand(arguments.into(), parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares an enum that operators take. C passes a variant's name in snake case, or one of its
/// `#[names("own", "alias")]`; with `#[mode(numbered)]` it passes the variant's position.
#[proc_macro_attribute]
pub fn mode(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = mode::expand(arguments.into(), parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
