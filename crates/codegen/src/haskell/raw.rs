//! `Tenon.Raw`: the C symbols under libtorch-ffi's names.

use std::collections::HashSet;

use tenon_schema::{Form, Library, Operator, Symbol};

use super::Definition;
use super::call::{Runner, body, import};
use super::spelling::{atom, comment, defaults, result_type, value_type, variables};
use crate::signature::{Argument, Outcome, Signature, Type, full_symbols};
use crate::text::list;

/// How many leading arguments a form writes to, and gives back.
fn written(operator: &Operator, symbol: &Symbol) -> usize {
    match symbol.form {
        Form::Out => operator.returns.len(),
        form => usize::from(form == Form::InPlace || operator.name.ends_with('_')),
    }
}

fn function_type(signature: &Signature, written: usize) -> String {
    let results = if written > 0 { vec![Outcome::Value(Type::TENSOR); written] } else { signature.results.clone() };
    let arguments = signature.arguments.iter().enumerate();
    // Where libtorch-ffi takes a value that may be absent, both it and a `Maybe` of it will do.
    let optional = arguments.clone().filter(|(_, argument)| argument.optional);
    let context =
        list(optional.map(|(index, argument)| format!("Optional {} t{index}", atom(&value_type(argument.ty)))));
    let context = if context.is_empty() { context } else { format!("({context}) => ") };
    let ty = |(index, argument): (usize, &Argument)| {
        if argument.optional { format!("t{index} -> ") } else { format!("{} -> ", value_type(argument.ty)) }
    };
    format!("{context}{}IO {}", arguments.map(ty).collect::<String>(), atom(&result_type(&results)))
}

pub fn functions(library: &Library, operator: &Operator) -> Vec<Definition> {
    let define = |symbol: Symbol| {
        let signature = Signature::of_symbol(library, operator, &symbol);
        let name = symbol.name["tn_".len()..].to_owned();
        let written = written(operator, &symbol);
        let variables = variables(signature.arguments.len());
        let call = format!("{}\n{}", body(&signature, Runner::Call, true), import(&signature));
        let value = if !symbol.dropped.is_empty() {
            let dropped: Vec<_> = symbol.dropped.iter().map(Argument::of_parameter).collect();
            format!("{}{variables}{}\n", &symbol.full_name["tn_".len()..], defaults(&dropped))
        } else if written > 0 {
            format!("({}) <$ {call}", list((0..written).map(|index| format!("a{index}"))))
        } else {
            call
        };
        let comment = comment(&signature, &signature.arguments);
        let source =
            format!("\n{comment}{name} :: {}\n{name}{variables} = {value}", function_type(&signature, written));
        Definition { export: name, source }
    };
    operator.symbols().into_iter().map(define).collect()
}

/// The operators that take a tensor first, as methods: `tensor_add_ts` is `add_tts`.
pub fn methods(library: &Library) -> Vec<Definition> {
    // libtorch's `where` is a method of its second argument.
    let is_method =
        |operator: &&Operator| operator.is_method() && !operator.name.starts_with('_') && operator.name != "where";
    let mut taken = HashSet::new();
    let mut definitions = Vec::new();
    for operator in library.operators.iter().filter(is_method) {
        for symbol in full_symbols(operator).into_iter().filter(|symbol| symbol.form != Form::Out) {
            let stem = format!("tensor_{}{}", operator.name, if symbol.form == Form::InPlace { "_" } else { "" });
            let letters: String = symbol.parameters[1..].iter().map(|parameter| parameter.kind.letter()).collect();
            let name = if letters.is_empty() { stem } else { format!("{stem}_{letters}") };
            if taken.insert(name.clone()) {
                let function = &symbol.name["tn_".len()..];
                let ty = function_type(&Signature::of_symbol(library, operator, &symbol), written(operator, &symbol));
                let source = format!("\n-- | '{function}'\n{name} :: {ty}\n{name} = {function}\n");
                definitions.push(Definition { export: name, source });
            }
        }
    }
    definitions
}
