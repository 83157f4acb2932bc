//! The syntax of the macros `function!` and `formula!`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitInt, Macro, Token, bracketed, parse_quote};

/// `floats | c128 => |x, y; parameter| body; or fallback`.
#[derive(Clone)]
pub struct Arm {
    /// As variants of `DType`.
    pub dtypes: Vec<&'static str>,
    pub operands: Vec<Ident>,
    pub parameters: Vec<Ident>,
    pub body: Expr,
    /// For the elements where the body gives NaN.
    pub fallback: Option<Expr>,
}

/// `@in Guarded [x y] body`, or `@either [x y] body`.
pub struct Formula {
    /// `None` for an attempt in `Guarded` numbers and its repair in `Unbounded` ones.
    pub number: Option<Ident>,
    pub names: Vec<Ident>,
    pub body: Expr,
}

/// The arms of a `function!`, or those of the one that a `formula!` stands for.
pub fn arms(declaration: &Macro) -> syn::Result<Vec<Arm>> {
    let arms = declaration.parse_body_with(|input: ParseStream<'_>| {
        if input.peek2(LitInt) {
            let _cost: (Ident, LitInt, Token![:]) = (input.parse()?, input.parse()?, input.parse()?);
        }
        Punctuated::<Arm, Token![,]>::parse_terminated(input)
    })?;
    if declaration.path.is_ident("function") {
        Ok(Vec::from_iter(arms))
    } else if declaration.path.is_ident("formula") {
        Ok(arms.into_iter().map(guarded).collect())
    } else {
        Err(syn::Error::new_spanned(&declaration.path, "a function is declared by `function!` or `formula!`"))
    }
}

fn guarded(arm: Arm) -> Arm {
    let names = [&arm.operands[..], &arm.parameters[..]].concat();
    let body = &arm.body;
    Arm {
        body: parse_quote!(formula!(@in Guarded [#(#names)*] #body)),
        fallback: Some(parse_quote!(formula!(@in Unbounded [#(#names)*] #body))),
        ..arm
    }
}

impl Parse for Arm {
    fn parse(input: ParseStream<'_>) -> syn::Result<Arm> {
        // They choose the CPU's instruction sets.
        Attribute::parse_outer(input)?;
        let sets = Punctuated::<Ident, Token![|]>::parse_separated_nonempty(input)?;
        let dtypes = sets.iter().map(dtypes_of).collect::<syn::Result<Vec<_>>>()?.concat();
        input.parse::<Token![=>]>()?;
        input.parse::<Token![|]>()?;
        let names = |input| Punctuated::<Ident, Token![,]>::parse_separated_nonempty(input).map(Vec::from_iter);
        let operands = names(input)?;
        let parameters = if input.parse::<Option<Token![;]>>()?.is_some() { names(input)? } else { Vec::new() };
        input.parse::<Token![|]>()?;
        let body = input.parse()?;
        let mut fallback = None;
        if input.parse::<Option<Token![;]>>()?.is_some() {
            let _or: Ident = input.parse()?;
            fallback = Some(input.parse()?);
        }
        Ok(Arm { dtypes, operands, parameters, body, fallback })
    }
}

impl Parse for Formula {
    fn parse(input: ParseStream<'_>) -> syn::Result<Formula> {
        input.parse::<Token![@]>()?;
        let is_either = input.parse::<Option<Token![in]>>()?.is_none();
        let word: Ident = input.parse()?;
        let listed;
        bracketed!(listed in input);
        let mut names = Vec::new();
        while !listed.is_empty() {
            names.push(listed.parse()?);
        }
        Ok(Formula { number: (!is_either).then_some(word), names, body: input.parse()? })
    }
}

/// The sets are those of `with_dtype!`.
fn dtypes_of(set: &Ident) -> syn::Result<Vec<&'static str>> {
    const ALL: [&str; 15] =
        ["I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "C64", "C128", "Bool"];
    let name = set.to_string();
    let is_member = |dtype: &&str| match name.as_str() {
        "signed" => dtype.starts_with('I'),
        "unsigned" => dtype.starts_with('U'),
        "integers" => dtype.starts_with(['I', 'U']),
        "halves" => dtype.ends_with("F16"),
        "floats" => ["F32", "F64"].contains(dtype),
        "complexes" => dtype.starts_with('C'),
        "all" => true,
        single => dtype.eq_ignore_ascii_case(single),
    };
    let members = Vec::from_iter(ALL.into_iter().filter(is_member));
    if members.is_empty() {
        Err(syn::Error::new(set.span(), format!("`{set}` is no set of dtypes")))
    } else {
        Ok(members)
    }
}
