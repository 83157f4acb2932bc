//! The generated part of the Haskell binding.
//!
//! Each C function gets a stub that takes its arguments from an array of words, so that one written foreign import
//! makes every call. A shortened symbol is its full one with the defaults filled in.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use tenon_schema::{Form, Library, Literal, Operator, Symbol};

use crate::Result;
use crate::api::Api;
use crate::output::{NOTICE, Output};
use crate::signature::{Argument, Object, Outcome, Signature, Type, full_symbols};
use crate::text::{joined, list, marked_up, prefixed};

const FOLDER: &str = "bindings/haskell/generated";

/// The room that the runtime makes for each call.
const ARGUMENT_WORDS: usize = 28;
const RESULT_WORDS: usize = 4;

/// A name that a module exports, with its source.
type Definition = (String, String);

/// The runtime's function that makes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Runner {
    Call,
    Compute,
    ComputeBriefly,
    ComputeView,
}

impl Runner {
    fn of(operator: &Operator) -> Runner {
        match &*operator.family {
            _ if !operator.is_pure() => Runner::Call,
            "view" => Runner::ComputeView,
            // Any other may take long over small operands.
            "pointwise" | "reduce" => Runner::ComputeBriefly,
            _ => Runner::Compute,
        }
    }
}

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    let write = |module: &str, summary: &str, exports: String, body: String| {
        let pragmas = "{-# LANGUAGE FlexibleContexts, MonoLocalBinds, NoImplicitPrelude #-}\n{-# OPTIONS_GHC -O0 #-}";
        let text = format!("-- {NOTICE}\n{pragmas}\n\n-- | {summary}\nmodule {module} (\n{exports}\n) where\n\n{body}");
        output.write(&format!("{FOLDER}/{}.hs", module.replace('.', "/")), &text)
    };
    let module = |name: &str, summary: &str, definitions: Vec<Definition>| {
        let (names, sources): (Vec<_>, String) = definitions.into_iter().unzip();
        write(
            name,
            summary,
            joined(names.iter().map(|name| format!("  {name}")), ",\n"),
            format!("import Tenon.Internal.Binding\n{sources}"),
        )
    };
    type Define = fn(&Library, &Operator) -> Vec<Definition>;
    let layers: [(&str, &str, Define); 2] = [
        ("Tenon.Raw", "Every operator's symbols, in 'IO', under the names that libtorch-ffi gives them.", raw),
        ("Tenon.Operators", "Each operator with its required arguments, and as @...With@ with all of them.", pleasant),
    ];
    for (layer, summary, define) in layers {
        let parts: Vec<_> = library
            .families()
            .into_iter()
            .map(|family| (family, format!("{layer}.{}", family.to_upper_camel_case())))
            .collect();
        for (family, part) in &parts {
            let operators = library.operators.iter().filter(|operator| operator.family == *family);
            module(
                part,
                &format!("The family @{family}@."),
                operators.flat_map(|operator| define(library, operator)).collect(),
            )?;
        }
        let exports = joined(parts.iter().map(|(_, part)| format!("  module {part}")), ",\n");
        write(layer, summary, exports, parts.iter().map(|(_, part)| format!("import {part}\n")).collect())?;
    }
    let mut signatures = Vec::new();
    for owner in Object::ALL.into_iter().map(Some).chain([None]) {
        let members = api.members(owner);
        let define = |signature: &Signature| {
            let name = match signature.member().1 {
                // The runtime has that name.
                "call" => "apply".to_owned(),
                name => name.to_lower_camel_case(),
            };
            with_and_without_defaults(&name, signature, Runner::Call)
        };
        match owner {
            _ if members.is_empty() => {}
            Some(object) => module(
                &format!("Tenon.{}", object.class()),
                "Import this qualified.",
                members.iter().flat_map(define).collect(),
            )?,
            None => module(
                "Tenon.Library",
                "The functions that belong to no object.",
                members.iter().flat_map(define).collect(),
            )?,
        }
        signatures.extend(members);
    }
    for operator in &library.operators {
        signatures.extend(full_symbols(operator).iter().map(|symbol| Signature::of_symbol(library, operator, symbol)));
    }
    let stubs: String = signatures.iter().map(stub).collect();
    output.write(&format!("{FOLDER}/stubs.c"), &format!("// {NOTICE}\n#include \"runtime.h\"\n\n{stubs}"))
}

/// The types of the plain form.
pub fn synopsis(library: &Library, operator: &Operator) -> String {
    let sources: String = pleasant(library, operator).into_iter().map(|(_, source)| source).collect();
    joined(sources.lines().filter(|line| line.contains(" :: ") && !line.starts_with("foreign")), "\n")
}

fn pleasant(library: &Library, operator: &Operator) -> Vec<Definition> {
    let function = operator.function.to_string();
    let underscore = |is_there: bool| if is_there { "_" } else { "" };
    let name = format!(
        "{}{}{}",
        underscore(function.starts_with('_')),
        function.to_lower_camel_case(),
        underscore(function.ends_with('_'))
    );
    with_and_without_defaults(
        &name,
        &Signature::of_symbol(library, operator, &operator.symbols()[0]),
        Runner::of(operator),
    )
}

fn with_and_without_defaults(name: &str, signature: &Signature, runner: Runner) -> Vec<Definition> {
    let all = &signature.arguments;
    let required = signature.required();
    let result = result_type(&signature.outcomes());
    let result = if runner == Runner::Call { format!("IO {}", atom(&result)) } else { result };
    let head = |name: &str, arity: usize| {
        let types = all[..arity].iter().map(|argument| format!("{} -> ", argument_type(argument))).collect::<String>();
        format!("\n{}{name} :: {types}{result}\n{name}{} = ", comment(signature, arity), variables(arity))
    };
    let full = match name.strip_suffix('_') {
        _ if required == all.len() => name.to_owned(),
        Some(stem) => format!("{stem}With_"),
        None => format!("{name}With"),
    };
    let source = format!("{}{}\n{}", head(&full, all.len()), body(signature, runner, false), import(signature));
    let short = format!("{}{full}{}{}\n", head(name, required), variables(required), defaults(&all[required..]));
    (required < all.len()).then(|| (name.to_owned(), short)).into_iter().chain([(full, source)]).collect()
}

fn raw(library: &Library, operator: &Operator) -> Vec<Definition> {
    let define = |symbol: Symbol| {
        let signature = Signature::of_symbol(library, operator, &symbol);
        let name = symbol.name["tn_".len()..].to_owned();
        let written = match symbol.form {
            Form::Out => operator.returns.len(),
            form => usize::from(form == Form::InPlace || operator.name.ends_with('_')),
        };
        let results = if written > 0 { vec![Outcome::Value(Type::TENSOR); written] } else { signature.results.clone() };
        // Where libtorch-ffi takes a value that may be absent, both it and a `Maybe` of it will do.
        let optional = signature.arguments.iter().enumerate().filter(|(_, argument)| argument.optional);
        let context =
            list(optional.map(|(index, argument)| format!("Optional {} t{index}", atom(&value_type(argument.ty)))));
        let context = if context.is_empty() { context } else { format!("({context}) => ") };
        let ty = |(index, argument): (usize, &Argument)| {
            if argument.optional { format!("t{index} -> ") } else { format!("{} -> ", value_type(argument.ty)) }
        };
        let (types, arity): (String, _) =
            (signature.arguments.iter().enumerate().map(ty).collect(), signature.arguments.len());
        let head = format!(
            "\n{}{name} :: {context}{types}IO {}\n{name}{} = ",
            comment(&signature, arity),
            atom(&result_type(&results)),
            variables(arity)
        );
        let source = if !symbol.dropped.is_empty() {
            let dropped: Vec<_> = symbol.dropped.iter().map(Argument::of_parameter).collect();
            format!("{head}{}{}{}\n", &symbol.full_name["tn_".len()..], variables(arity), defaults(&dropped))
        } else if written > 0 {
            format!(
                "{head}({}) <$ {}\n{}",
                list((0..written).map(|index| format!("a{index}"))),
                body(&signature, Runner::Call, true),
                import(&signature)
            )
        } else {
            format!("{head}{}\n{}", body(&signature, Runner::Call, true), import(&signature))
        };
        (name, source)
    };
    operator.symbols().into_iter().map(define).collect()
}

fn comment(signature: &Signature, arity: usize) -> String {
    let escaped = |text: &str| {
        text.chars().map(|c| if "/'\"@<#\\".contains(c) { format!("\\{c}") } else { c.into() }).collect::<String>()
    };
    let mut text = marked_up(&signature.documentation, escaped, |code| format!("@{}@", escaped(code)));
    if arity > 1 {
        text += &format!(
            "\n\nTakes {}.",
            list(signature.arguments[..arity].iter().map(|argument| format!("@{}@", argument.name)))
        );
    }
    prefixed("-- ", &format!("| {text}"))
}

fn variables(count: usize) -> String {
    (0..count).map(|index| format!(" a{index}")).collect()
}

fn atom(ty: &str) -> String {
    if ty.contains(' ') && !ty.starts_with(['(', '[']) { format!("({ty})") } else { ty.to_owned() }
}

fn value_type(ty: Type) -> String {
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

fn argument_type(argument: &Argument) -> String {
    format!("{}{}", if argument.optional { "Maybe " } else { "" }, value_type(argument.ty))
}

fn result_type(outcomes: &[Outcome]) -> String {
    let types = outcomes.iter().map(|outcome| match *outcome {
        Outcome::Value(ty) => value_type(ty),
        Outcome::MaybeTensor => "Maybe Tensor".into(),
        Outcome::Tensors => "[Tensor]".into(),
        Outcome::Array(ty) => format!("[{}]", value_type(ty)),
        Outcome::Characters => "String".into(),
    });
    if outcomes.len() == 1 { list(types) } else { format!("({})", list(types)) }
}

fn defaults(arguments: &[Argument]) -> String {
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

/// The stem of the runtime's `...In` and `...Out` for a type.
fn marshaller(ty: Type) -> String {
    match ty {
        Type::Handle(_) => "handle".into(),
        Type::Handles(_) => "handles".into(),
        Type::DType => "dtype".into(),
        other => format!("{other:?}").to_lower_camel_case(),
    }
}

/// The stem of the `...In` for an argument. For a tensor it tells the runtime what the call does with the elements.
fn argument_marshaller(signature: &Signature, index: usize) -> String {
    let (owner, name) = signature.member();
    let is_tensor_query =
        owner == Some(Object::TENSOR) && !["backward", "set_grad", "to_device", "variable"].contains(&name);
    let words: Vec<_> = name.split('_').collect();
    let is_exemplar = match index {
        0 => is_tensor_query || words.contains(&"like") && !words.contains(&"out"),
        1 => matches!(words[..], ["expand" | "reshape" | "type" | "view", "as", ..]),
        _ => false,
    };
    match signature.arguments[index].ty {
        Type::TENSOR if is_tensor_query && ["item", "to_string"].contains(&name) => "handle".into(),
        Type::TENSOR if is_exemplar => "exemplar".into(),
        Type::TENSOR => "tensor".into(),
        Type::Handles(Object::TENSOR) => "tensors".into(),
        other => marshaller(other),
    }
}

fn body(signature: &Signature, runner: Runner, is_raw: bool) -> String {
    let runner = format!("{runner:?}").to_lower_camel_case();
    let pass = |(index, Argument { ty, optional, .. }): (usize, &Argument)| {
        let value =
            if is_raw { format!("(optional a{index} :: Maybe {})", value_type(*ty)) } else { format!("a{index}") };
        let stem = argument_marshaller(signature, index);
        match ty {
            _ if !optional => format!("{stem}In a{index}"),
            Type::Int | Type::Float | Type::Bool => format!("pointerIn {stem}In {value}"),
            Type::DType | Type::MemoryFormat => format!("orAbsent {stem}In {value}"),
            _ if ty.is_list() => format!("orNoList {stem}In {value}"),
            _ => format!("orNull {stem}In {value}"),
        }
    };
    let arguments = match signature.arguments.is_empty() {
        true => "mempty".into(),
        false => format!("({})", joined(signature.arguments.iter().enumerate().map(pass), " <> ")),
    };
    let read = |outcome: &Outcome| match *outcome {
        Outcome::Value(ty) | Outcome::Array(ty) => format!("{}Out", marshaller(ty)),
        other => format!("{other:?}Out").to_lower_camel_case(),
    };
    let stub = format!("c_{}", signature.symbol);
    match &signature.outcomes()[..] {
        [Outcome::Characters] => format!("callForText {stub} {arguments}"),
        [Outcome::Array(Type::Port)] => format!("callForPorts {stub} {arguments}"),
        [Outcome::Array(ty)] => {
            format!("callForArray {stub} {arguments} {}", if *ty == Type::Device { "asDevice" } else { "asInt" })
        }
        [] => format!("{runner} {stub} {arguments} unitOut"),
        [one] => format!("{runner} {stub} {arguments} {}", read(one)),
        many => format!("{runner} {stub} {arguments} (tuple{} {})", many.len(), joined(many.iter().map(read), " ")),
    }
}

fn import(Signature { symbol, .. }: &Signature) -> String {
    format!("foreign import ccall \"&hs_{symbol}\" c_{symbol} :: Stub\n")
}

fn stub(Signature { symbol, arguments, results, returned, .. }: &Signature) -> String {
    let mut members: Vec<&str> = Vec::new();
    for Argument { ty, optional, .. } in arguments {
        members.extend(match ty {
            _ if ty.is_list() => &["pointer", "integer"][..],
            Type::Int | Type::Bool | Type::Float if *optional => &["pointer"],
            Type::Float => &["real"],
            Type::Handle(_) | Type::Scalar | Type::Text | Type::Options => &["pointer"],
            _ => &["integer"],
        });
    }
    let is_array = matches!(results[..], [Outcome::Array(_) | Outcome::Characters]);
    members.extend(if is_array { &["pointer", "integer"][..] } else { &[] });
    assert!(members.len() <= ARGUMENT_WORDS && results.len() <= RESULT_WORDS, "{symbol} needs more room in Call.hs");
    let given = members.iter().enumerate().map(|(index, member)| format!("a[{index}].{member}"));
    let call =
        format!("{symbol}({})", list(given.chain((0..results.len()).map(|index| format!("(void *)&r[{index}]")))));
    let is_handle = |outcome: &&Outcome| {
        matches!(outcome, Outcome::Value(Type::Handle(_)) | Outcome::MaybeTensor | Outcome::Tensors)
    };
    let body = match (returned, results.iter().filter(is_handle).count()) {
        (Some(_), _) => format!("r[0].integer = (int64_t){call}; return TN_OK;"),
        (None, 0) => format!("return {call};"),
        (None, count) => format!("return owned({call}, r, {count});"),
    };
    format!("STUB({symbol}) {{ {body} }}\n")
}
