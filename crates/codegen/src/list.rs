//! `bindings/operators.json`: every operator and function, for tools and for bindings that live elsewhere.

use serde_json::{Value, json};
use tenon_schema::{Kind, Library, Literal, Operator, Parameter};

use crate::Result;
use crate::api::{Api, Function};
use crate::output::{NOTICE, Output};

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    // An entry to a line keeps diffs readable.
    let lines = |entries: Vec<Value>| entries.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n");
    let functions = lines(api.functions().map(function).collect());
    let operators = lines(library.operators.iter().map(|declared| operator(library, declared)).collect());
    let text =
        format!("{{\"notice\": {NOTICE:?},\n\"functions\": [\n{functions}\n],\n\"operators\": [\n{operators}\n]}}\n");
    output.write("bindings/operators.json", &text)
}

fn function(Function { name, parameters, returns, .. }: &Function) -> Value {
    json!({ "name": name, "parameters": parameters, "returns": returns })
}

fn operator(library: &Library, operator: &Operator) -> Value {
    let symbols = operator.symbols().into_iter().map(
        |symbol| json!({ "name": symbol.name, "form": format!("{:?}", symbol.form), "arity": symbol.parameters.len() }),
    );
    let returns =
        operator.returns.iter().map(|result| json!([result.name.to_string(), format!("{:?}", result.outcome)]));
    json!({
        "name": operator.name,
        "overload": operator.overload,
        "family": operator.family,
        "rust": operator.function.to_string(),
        "doc": operator.documentation,
        "view": operator.view,
        "pure": operator.is_pure(),
        "parameters": operator.parameters.iter().map(|declared| parameter(library, declared)).collect::<Value>(),
        "returns": returns.collect::<Value>(),
        "symbols": symbols.collect::<Value>(),
    })
}

fn parameter(library: &Library, Parameter { name, kind, optional, default, .. }: &Parameter) -> Value {
    let mut entry = json!({ "name": name.to_string(), "kind": format!("{kind:?}"), "optional": optional });
    if let Kind::Mode { name, numbered } = kind {
        entry["kind"] = json!(if *numbered { "Int" } else { "Text" });
        entry["choices"] = library.modes[name].variants.iter().map(|(_, names)| &*names[0]).collect();
    }
    if let Some(default) = default {
        entry["default"] = match default {
            Literal::Absent => Value::Null,
            Literal::Bool(value) => json!(value),
            Literal::Int(value) => json!(value),
            Literal::Float(value) => json!(value),
            Literal::Text(value) | Literal::Variant(value) => json!(value),
            Literal::Ints(values) => json!(values),
        };
    }
    entry
}
