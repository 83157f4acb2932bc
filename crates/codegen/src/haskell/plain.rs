//! The functions of `Tenon` and of the objects' modules: one with the required arguments, and one with all.

use tenon_schema::{Library, Operator};

use super::Definition;
use super::call::{Runner, body, import};
use super::spelling::{argument_type, atom, camel, comment, defaults, result_type, suffixed, variables};
use crate::signature::Signature;

pub fn operator(library: &Library, operator: &Operator) -> Vec<Definition> {
    let signature = Signature::of_symbol(library, operator, &operator.symbols()[0]);
    with_and_without_defaults(&camel(&operator.function.to_string()), &signature, Runner::of(operator))
}

pub fn member(signature: &Signature) -> Vec<Definition> {
    let name = match signature.member().1 {
        // The runtime has that name.
        "call" => "apply".to_owned(),
        name => camel(name),
    };
    with_and_without_defaults(&name, signature, Runner::Call)
}

/// The name of the function that takes all arguments.
pub fn full_name(name: &str, signature: &Signature) -> String {
    if signature.required() == signature.arguments.len() { name.to_owned() } else { suffixed(name, "With") }
}

pub fn result(signature: &Signature, runner: Runner) -> String {
    let result = result_type(&signature.outcomes());
    if runner == Runner::Call { format!("IO {}", atom(&result)) } else { result }
}

fn with_and_without_defaults(name: &str, signature: &Signature, runner: Runner) -> Vec<Definition> {
    let all = &signature.arguments;
    let required = signature.required();
    let head = |name: &str, arity: usize| {
        let types: String = all[..arity].iter().map(|argument| format!("{} -> ", argument_type(argument))).collect();
        let comment = comment(signature, &all[..arity]);
        format!("\n{comment}{name} :: {types}{}\n{name}{} = ", result(signature, runner), variables(arity))
    };
    let full = full_name(name, signature);
    let short = Definition {
        export: name.to_owned(),
        source: format!("{}{full}{}{}\n", head(name, required), variables(required), defaults(&all[required..])),
    };
    let source = format!("{}{}\n{}", head(&full, all.len()), body(signature, runner, false), import(signature));
    (required < all.len()).then_some(short).into_iter().chain([Definition { export: full, source }]).collect()
}
