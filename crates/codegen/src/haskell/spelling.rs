//! Haskell's words for types, values and documentation.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use tenon_schema::Literal;

use crate::signature::{Argument, Outcome, Signature, Type};
use crate::text::{list, marked_up, prefixed};

/// A Rust function's name in camel case, with the underscores at its ends.
pub fn camel(name: &str) -> String {
    let underscore = |is_there: bool| if is_there { "_" } else { "" };
    let camel = name.to_lower_camel_case();
    format!("{}{camel}{}", underscore(name.starts_with('_')), underscore(name.ends_with('_')))
}

/// `name` with `suffix`, which goes before the underscore of an in-place form.
pub fn suffixed(name: &str, suffix: &str) -> String {
    name.strip_suffix('_').map_or_else(|| format!("{name}{suffix}"), |stem| format!("{stem}{suffix}_"))
}

/// The documentation, and the names of the `arguments` if there are several.
pub fn comment(signature: &Signature, arguments: &[Argument]) -> String {
    let escaped = |text: &str| {
        text.chars().map(|c| if "/'\"@<#\\[]".contains(c) { format!("\\{c}") } else { c.into() }).collect::<String>()
    };
    let code = |text: &str| {
        let is_name = text.starts_with(char::is_lowercase) && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        format!("@{}@", if is_name && text.contains('_') { camel(text) } else { escaped(text) })
    };
    let mut text = marked_up(&signature.documentation, escaped, code);
    if arguments.len() > 1 {
        text += &format!("\n\nTakes {}.", list(arguments.iter().map(|argument| code(&argument.name))));
    }
    prefixed("-- ", &format!("| {text}"))
}

pub fn variables(count: usize) -> String {
    (0..count).map(|index| format!(" a{index}")).collect()
}

pub fn atom(ty: &str) -> String {
    if ty.contains(' ') && !ty.starts_with(['(', '[']) { format!("({ty})") } else { ty.to_owned() }
}

pub fn value_type(ty: Type) -> String {
    match ty {
        Type::Handle(object) => object.class(),
        Type::Handles(object) => format!("[{}]", object.class()),
        Type::MaybeTensors => "[Maybe Tensor]".into(),
        Type::Scalars => "[Scalar]".into(),
        Type::Ints => "[Int]".into(),
        Type::BatchDims => "[Maybe Int]".into(),
        Type::Natural => "Word64".into(),
        Type::Flags => "Graph".into(),
        Type::Float => "Double".into(),
        Type::Floats => "[Double]".into(),
        Type::Bools => "[Bool]".into(),
        Type::Text => "String".into(),
        Type::Texts => "[String]".into(),
        other => format!("{other:?}"),
    }
}

pub fn argument_type(argument: &Argument) -> String {
    format!("{}{}", if argument.optional { "Maybe " } else { "" }, value_type(argument.ty))
}

pub fn result_type(outcomes: &[Outcome]) -> String {
    let types = outcomes.iter().map(|outcome| match *outcome {
        Outcome::Value(ty) => value_type(ty),
        Outcome::MaybeTensor => "Maybe Tensor".into(),
        Outcome::Tensors => "[Tensor]".into(),
        Outcome::Array(ty) => format!("[{}]", value_type(ty)),
        Outcome::Characters => "String".into(),
    });
    if outcomes.len() == 1 { list(types) } else { format!("({})", list(types)) }
}

pub fn defaults(arguments: &[Argument]) -> String {
    let spell = |Argument { ty, optional, default, .. }: &Argument| {
        let value = match (default.as_ref().expect("only arguments with a default are dropped"), ty) {
            (_, Type::Options) => "defaultOptions".into(),
            (_, Type::Flags) => "FreeGraph".into(),
            (Literal::Absent, _) => return " Nothing".into(),
            (Literal::Bool(value), _) => value.to_string().to_upper_camel_case(),
            (Literal::Int(value), _) => format!("({value})"),
            (Literal::Float(value), _) => format!("({value:?})"),
            (Literal::Text(value), _) => format!("{value:?}"),
            (Literal::Ints(values), _) => format!("{values:?}"),
            (Literal::Variant(name), Type::Device) => format!("on{name}"),
            (Literal::Variant(name), _) => name.clone(),
        };
        if *optional { format!(" (Just {value})") } else { format!(" {value}") }
    };
    arguments.iter().map(spell).collect()
}
