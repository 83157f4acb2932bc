//! The `extern "C"` functions behind the operators' symbols.
//!
//! A full symbol decodes its arguments and calls the Rust function. A shortened one only calls the full symbol.

use proc_macro2::{Literal as Token, TokenStream};
use quote::{format_ident, quote};

use crate::{Form, Kind, Library, Literal, Operator, Outcome, Parameter, Symbol};

/// The Rust source of one family's shims, a function to a line.
pub fn source(library: &Library, family: &str) -> String {
    let operators = library.operators.iter().filter(|operator| operator.family == family);
    let shims = operators.flat_map(|operator| operator.symbols().into_iter().map(|symbol| shim(operator, &symbol)));
    shims.map(|shim| format!("{shim}\n")).collect()
}

fn shim(operator: &Operator, symbol: &Symbol) -> TokenStream {
    let name = format_ident!("{}", symbol.name);
    let inputs = symbol.parameters.iter().flat_map(c_parameters);
    let results = symbol.returns.iter().map(|result| match result.outcome {
        Outcome::Tensor | Outcome::OptionalTensor => (result.name.clone(), quote!(*mut tn_tensor)),
        Outcome::Tensors => (result.name.clone(), quote!(*mut tn_tensor_list)),
        Outcome::Bool => (result.name.clone(), quote!(*mut bool)),
    });
    let (names, types): (Vec<_>, Vec<_>) = inputs.chain(results).unzip();
    let body = if symbol.dropped.is_empty() { full_body(operator, symbol) } else { shortened_body(symbol) };
    let documentation = documentation(operator, symbol);
    let lines = documentation.lines().map(|line| format!(" {line}"));
    quote! {
        #(#[doc = #lines])*
        #[unsafe(no_mangle)]
        #[inline(never)]
        pub unsafe extern "C" fn #name(#(#names: #types),*) -> tn_status { unsafe { #body } }
    }
}

fn documentation(operator: &Operator, symbol: &Symbol) -> String {
    let plain = &operator.symbols()[0].name;
    if !symbol.dropped.is_empty() {
        let default = |parameter: &Parameter| format!("{} = {}", parameter.name, c_spelling(parameter));
        return format!(
            "`{}` with {}.",
            symbol.full_name,
            symbol.dropped.iter().map(default).collect::<Vec<_>>().join(", ")
        );
    }
    match symbol.form {
        Form::Plain => operator.documentation.clone(),
        Form::InPlace => format!("`{plain}`, written over `{}`.", symbol.parameters[0].name),
        Form::Out => format!("`{plain}`, written to existing tensors, which are resized to fit."),
    }
}

fn c_spelling(parameter: &Parameter) -> String {
    match parameter.default.as_ref().expect("only parameters with a default are dropped") {
        Literal::Absent => "none".to_owned(),
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => format!("{value:?}"),
        Literal::Text(value) => format!("{value:?}"),
        Literal::Ints(values) => format!("{values:?}"),
        Literal::Variant(name) => name.to_lowercase(),
    }
}

fn is_list(kind: &Kind) -> bool {
    matches!(kind, Kind::Tensors | Kind::OptionalTensors | Kind::Scalars | Kind::Ints | Kind::Floats | Kind::Bools)
}

/// Whether C passes the value itself, unless it is optional.
fn is_number(kind: &Kind) -> bool {
    matches!(kind, Kind::Int | Kind::Float | Kind::Bool | Kind::Mode { numbered: true, .. })
}

fn c_parameters(Parameter { name, kind, optional, .. }: &Parameter) -> Vec<(syn::Ident, TokenStream)> {
    let element = match kind {
        Kind::Tensor | Kind::Tensors | Kind::OptionalTensors => quote!(tn_tensor),
        Kind::Scalar | Kind::Scalars => quote!(tn_scalar),
        Kind::Int | Kind::Ints | Kind::Mode { numbered: true, .. } => quote!(i64),
        Kind::Float | Kind::Floats => quote!(f64),
        Kind::Bool | Kind::Bools => quote!(bool),
        Kind::Text | Kind::Dimname | Kind::Mode { numbered: false, .. } => quote!(c_char),
        Kind::DType => quote!(tn_dtype),
        Kind::MemoryFormat => quote!(tn_memory_format),
        Kind::Options => quote!(tn_options),
        Kind::Generator => quote!(tn_generator),
    };
    let by_value = matches!(kind, Kind::Tensor | Kind::DType | Kind::MemoryFormat | Kind::Generator)
        || is_number(kind) && !optional;
    let mut parameters = vec![(name.clone(), if by_value { element } else { quote!(*const #element) })];
    parameters.extend(is_list(kind).then(|| (format_ident!("{name}_length"), quote!(i64))));
    parameters
}

fn full_body(operator: &Operator, symbol: &Symbol) -> TokenStream {
    let label = &operator.name;
    let function = operator.full_function(symbol.form);
    let decoded = symbol.parameters.iter().map(decode);
    let arguments = symbol.parameters.iter().map(|Parameter { name, kind, optional, rebound, .. }| match kind {
        _ if *rebound => quote!(&mut #name.tensor),
        Kind::Tensor | Kind::Generator if *optional => quote!(#name.as_ref()),
        Kind::Tensors | Kind::OptionalTensors | Kind::Scalars | Kind::Bools if *optional => quote!(#name.as_deref()),
        Kind::Tensor | Kind::Generator => quote!(&#name),
        Kind::Tensors | Kind::OptionalTensors | Kind::Scalars | Kind::Bools => quote!(&#name),
        _ => quote!(#name),
    });
    let rebound = symbol.parameters.iter().filter(|parameter| parameter.rebound).map(|parameter| &parameter.name);
    let results: Vec<_> = symbol.returns.iter().map(|result| &result.name).collect();
    let labels = results.iter().map(ToString::to_string);
    quote! {
        barrier(#label, &mut || {
            #(let #results = Place::new(#results, #labels)?;)*
            #(#decoded)*
            let outcome = ops::#function(#(#arguments),*)?;
            #(#rebound.commit();)*
            outcome.publish((#(#results),*))
        })
    }
}

fn decode(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    let label = parameter.name.to_string();
    let raw = c_parameters(parameter).into_iter().map(|(name, _)| name);
    let decoder = match &parameter.kind {
        _ if parameter.rebound => return quote!(let mut #name = decode::variable(#name, #label)?;),
        Kind::Options => return quote!(let #name = decode::options(#name)?;),
        Kind::Mode { numbered: true, .. } if !parameter.optional => {
            return quote!(let #name = Mode::from_number(#name)?;);
        }
        kind if is_number(kind) && !parameter.optional => return quote!(),
        Kind::Mode { numbered: true, .. } => quote!(numbered_mode),
        Kind::Mode { numbered: false, .. } => quote!(named_mode),
        Kind::Int | Kind::Float | Kind::Bool => quote!(number),
        Kind::Ints | Kind::Floats => quote!(list),
        Kind::Text | Kind::Dimname => quote!(text),
        Kind::Tensor => quote!(tensor),
        Kind::Tensors => quote!(tensors),
        Kind::OptionalTensors => quote!(optional_tensors),
        Kind::Scalar => quote!(scalar),
        Kind::Scalars => quote!(scalars),
        Kind::Bools => quote!(bools),
        Kind::DType => quote!(dtype),
        Kind::MemoryFormat => quote!(memory_format),
        Kind::Generator => quote!(generator),
    };
    let required = (!parameter.optional).then(|| quote!(.required(#label)?));
    quote!(let #name = decode::#decoder(#(#raw),*, #label)? #required;)
}

fn shortened_body(symbol: &Symbol) -> TokenStream {
    let full = format_ident!("{}", symbol.full_name);
    let given = symbol.parameters.iter().flat_map(c_parameters).map(|(name, _)| name);
    let defaults = symbol.dropped.iter().map(encoded_default);
    let results = symbol.returns.iter().map(|result| &result.name);
    quote!(#full(#(#given,)* #(#defaults,)* #(#results),*))
}

fn encoded_default(Parameter { kind, optional, default, .. }: &Parameter) -> TokenStream {
    let value = match (default.as_ref().expect("only parameters with a default are dropped"), kind) {
        (Literal::Absent, Kind::Tensor | Kind::Generator) => quote!(std::ptr::null_mut()),
        (Literal::Absent, Kind::DType | Kind::MemoryFormat) => quote!(TN_ABSENT),
        (Literal::Absent, _) if is_list(kind) => quote!(std::ptr::null(), TN_ABSENT.into()),
        (Literal::Absent, _) => return quote!(std::ptr::null()),
        (Literal::Int(value), Kind::Scalar) => quote!(&const { tn_scalar::int(#value) }),
        (Literal::Float(value), Kind::Scalar) => quote!(&const { tn_scalar::real(#value) }),
        (Literal::Bool(value), _) => quote!(#value),
        (Literal::Int(value), _) => quote!(#value),
        (Literal::Float(value), _) => quote!(#value),
        (Literal::Text(value), _) => {
            let text = Token::c_string(&std::ffi::CString::new(&**value).expect("a default holds no NUL"));
            quote!(#text.as_ptr())
        }
        (Literal::Ints(values), _) => {
            let length = values.len() as i64;
            quote!([#(#values),*].as_ptr(), #length)
        }
        (Literal::Variant(name), _) => {
            let choices = format_ident!("{}", format!("{kind:?}"));
            let variant = format_ident!("{name}");
            quote!(tenon_engine::#choices::#variant as i32)
        }
    };
    if *optional && is_number(kind) { quote!(&#value) } else { value }
}
