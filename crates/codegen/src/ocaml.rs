//! The generated part of the OCaml binding: `Raw`, its interface, and a C stub for each function.
//!
//! A stub takes its arguments as one tuple, so that bytecode needs no second stub for long argument lists.

use heck::{ToSnakeCase, ToUpperCamelCase};
use tenon_schema::{Form, Library, Literal, Mode, Operator};

use crate::Result;
use crate::api::Api;
use crate::output::{NOTICE, Output};
use crate::signature::{Argument, Duration, Object, Outcome, Signature, Type, full_symbols};
use crate::text::{heading, joined, list, marked_up, prefixed};
use crate::work::Sizing;

const FOLDER: &str = "bindings/ocaml/lib/generated";
const KEYWORDS: [&str; 9] = ["end", "function", "in", "method", "open", "or", "to", "type", "val"];

/// One OCaml function.
struct Value<'a> {
    library: &'a Library,
    name: String,
    signature: Signature,
}

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    let (mut interface, mut implementation, mut stubs) = (String::new(), String::new(), String::new());
    interface += "\n(** {1 Choices} *)\n";
    for mode in library.modes.values() {
        let name = mode.name.to_snake_case();
        let tags = joined(mode.variants.iter().map(|(_, names)| tag(&names[0])), " | ");
        interface += &format!("\ntype {name} = [ {tags} ]\n");
        implementation += &format!("\ntype {name} = [ {tags} ]\n\nlet of_{name} = function {}\n", encodings(mode));
    }
    interface += "\n(** {1 Objects} *)\n";
    let mut add = |module: Option<String>, values: Vec<Value>| {
        let section = |values: &[Value]| {
            let declarations: String = values.iter().map(Value::declaration).collect();
            match module {
                Some(_) => declarations,
                None => format!("\n(** {{1 {}}} *)\n{declarations}", heading(&values[0].signature.family)),
            }
        };
        let declared: String = values.chunk_by(|a, b| a.signature.family == b.signature.family).map(section).collect();
        let defined = values.iter().map(Value::definition).collect::<String>();
        stubs.extend(values.iter().map(|value| stub(&value.signature)));
        match module {
            _ if values.is_empty() => {}
            Some(module) => {
                interface += &format!("\nmodule {module} : sig{}end\n", prefixed("  ", &declared));
                implementation += &format!("\nmodule {module} = struct{}end\n", prefixed("  ", &defined));
            }
            None => {
                (interface, implementation) = (format!("{interface}{declared}"), format!("{implementation}{defined}"))
            }
        }
    };
    for owner in Object::ALL.into_iter().map(Some).chain([None]) {
        let members = api.members(owner).into_iter().map(|signature| Value::of_member(library, signature));
        add(owner.map(module_name), members.collect());
    }
    add(None, library.operators.iter().flat_map(|operator| values(library, operator)).collect());
    let summary = "(** Every operator and function, on tensors of any dtype. [f_] writes over its first tensor, and [f_out] to tensors\n    that are resized to fit. *)";
    output.write(&format!("{FOLDER}/raw.mli"), &format!("(* {NOTICE} *)\n\n{summary}\n\nopen Types\n{interface}"))?;
    output.write(&format!("{FOLDER}/raw.ml"), &format!("(* {NOTICE} *)\n\nopen Types\n{implementation}"))?;
    output.write(&format!("{FOLDER}/raw_stubs.c"), &format!("// {NOTICE}\n#include \"runtime.h\"\n{stubs}"))
}

fn module_name(object: Object) -> String {
    object.0[..1].to_uppercase() + &object.0[1..]
}

/// The type of a function that is no operator.
pub fn member_synopsis(library: &Library, signature: &Signature) -> String {
    let module = signature.member().0.map_or("Raw".into(), module_name);
    let value = Value::of_member(library, signature.clone());
    format!("val {module}.{} : {}", value.name, value.function_type())
}

/// The type of the plain form.
pub fn synopsis(library: &Library, operator: &Operator) -> String {
    let plain = &values(library, operator)[0];
    format!("val {} : {}", plain.name, plain.function_type())
}

fn values<'a>(library: &'a Library, operator: &Operator) -> Vec<Value<'a>> {
    let value = |symbol: tenon_schema::Symbol| {
        let suffix = match symbol.form {
            Form::Plain => "",
            Form::InPlace => "_",
            Form::Out => "_out",
        };
        Value {
            library,
            name: format!("{}{suffix}", operator.function),
            signature: Signature::of_symbol(library, operator, &symbol),
        }
    };
    full_symbols(operator).into_iter().map(value).collect()
}

fn tag(name: &str) -> String {
    format!("`{}", name[..1].to_uppercase() + &name[1..].to_lowercase())
}

fn encodings(mode: &Mode) -> String {
    let case = |(number, (_, names)): (usize, &(_, Vec<String>))| match mode.numbered {
        true => format!("{} -> {number}", tag(&names[0])),
        false => format!("{} -> {:?}", tag(&names[0]), names[0]),
    };
    joined(mode.variants.iter().enumerate().map(case), " | ")
}

fn variable(argument: &Argument) -> String {
    format!("{}{}", argument.name, if KEYWORDS.contains(&&*argument.name) { "_" } else { "" })
}

fn value_type(ty: Type) -> String {
    match ty {
        Type::Handle(Object("function")) => "callback".into(),
        Type::Handle(object) => object.0.into(),
        Type::Handles(object) => format!("{} list", object.0),
        Type::MaybeTensors => "tensor option list".into(),
        Type::Scalars => "scalar list".into(),
        Type::Ints => "int array".into(),
        Type::BatchDims => "int option list".into(),
        Type::Natural => "int64".into(),
        Type::Flags => "graph".into(),
        Type::Floats => "float array".into(),
        Type::Bools => "bool list".into(),
        Type::Text => "string".into(),
        Type::Texts => "string list".into(),
        Type::DType => "dtype".into(),
        Type::Port => "Port.t".into(),
        Type::Options => "(dtype option * device option * bool option)".into(),
        other => format!("{other:?}").to_snake_case(),
    }
}

fn result_type(signature: &Signature) -> String {
    let types = signature.outcomes().into_iter().map(|outcome| match outcome {
        Outcome::Value(ty) => value_type(ty),
        Outcome::MaybeTensor => "tensor option".into(),
        Outcome::Tensors => "tensor list".into(),
        Outcome::Array(ty) => format!("{} array", value_type(ty)),
        Outcome::Characters => "string".into(),
    });
    product(types.collect())
}

fn product(types: Vec<String>) -> String {
    if types.is_empty() { "unit".into() } else { types.join(" * ") }
}

impl Value<'_> {
    fn of_member(library: &Library, signature: Signature) -> Value<'_> {
        Value { library, name: signature.member().1.replace("new", "create"), signature }
    }

    /// Each parameter's pattern and type: the optional ones, then the labelled, then those taken by position. These
    /// are the handles and scalars, or else a lone required argument, or else `()`.
    fn parameters(&self) -> Vec<(String, String)> {
        let (optional, required): (Vec<_>, Vec<_>) =
            self.signature.arguments.iter().partition(|a| a.optional || a.default.is_some());
        let is_lone = required.len() == 1;
        let (positional, labelled): (Vec<_>, Vec<_>) = required.into_iter().partition(|argument| {
            is_lone || matches!(argument.ty, Type::Handle(_) | Type::Handles(_) | Type::MaybeTensors | Type::Scalar)
        });
        let ty =
            |argument: &Argument| argument.mode.as_ref().map_or(value_type(argument.ty), |mode| mode.to_snake_case());
        let optional = optional.into_iter().map(|argument| match (variable(argument), self.default(argument)) {
            _ if argument.ty == Type::Options => {
                ("?dtype ?device ?requires_grad".into(), "?dtype:dtype -> ?device:device -> ?requires_grad:bool".into())
            }
            (name, Some(value)) => (format!("?({name} = {value})"), format!("?{name}:{}", ty(argument))),
            (name, None) => (format!("?{name}"), format!("?{name}:{}", ty(argument))),
        });
        let labelled = labelled
            .into_iter()
            .map(|argument| (format!("~{}", variable(argument)), format!("{}:{}", variable(argument), ty(argument))));
        let unit = positional.is_empty().then(|| ("()".into(), "unit".into()));
        optional
            .chain(labelled)
            .chain(positional.into_iter().map(|argument| (variable(argument), ty(argument))))
            .chain(unit)
            .collect()
    }

    fn default(&self, Argument { ty, default, mode, .. }: &Argument) -> Option<String> {
        Some(match (default.as_ref()?, ty) {
            (Literal::Absent, _) => return None,
            (Literal::Int(number), _) if mode.is_some() => {
                tag(&self.library.modes[mode.as_ref()?].variants[*number as usize].1[0])
            }
            (Literal::Text(name), _) if mode.is_some() => tag(name),
            (_, Type::Flags) => "Free_graph".into(),
            (Literal::Int(value), Type::Scalar) => format!("Int ({value})"),
            (Literal::Float(value), Type::Scalar) => format!("Float ({value:?})"),
            (Literal::Int(value), Type::Natural) => format!("{value}L"),
            (Literal::Bool(value), _) => value.to_string(),
            (Literal::Int(value), _) => value.to_string(),
            (Literal::Float(value), _) => format!("{value:?}"),
            (Literal::Text(value), _) => format!("{value:?}"),
            (Literal::Ints(values), Type::Ints) => format!("[| {} |]", joined(values, "; ")),
            (Literal::Ints(_), _) => "[]".into(),
            (Literal::Variant(name), Type::Device) => name.to_snake_case(),
            (Literal::Variant(name), _) => name.to_upper_camel_case(),
        })
    }

    fn function_type(&self) -> String {
        joined(self.parameters().into_iter().map(|(_, ty)| ty).chain([result_type(&self.signature)]), " -> ")
    }

    fn declaration(&self) -> String {
        // A comment ends at `*)`, and a lone quote in it would open a string.
        let safe = |text: &str| text.replace("*)", "* )").replace("(*", "( *").replace('"', "'");
        let prose = |text: &str| {
            safe(text).chars().map(|c| if "{}[]@".contains(c) { format!("\\{c}") } else { c.into() }).collect()
        };
        let lines = self.signature.documentation.lines().filter(|line| !line.contains("` is one of "));
        let text = marked_up(&joined(lines, "\n    "), prose, |code| format!("[{}]", safe(code)));
        let usage = joined(self.parameters().into_iter().map(|(pattern, _)| safe(&pattern)), " ");
        format!("\nval {0} : {1}\n(** [{0} {usage}]: {text} *)\n", self.name, self.function_type())
    }

    fn definition(&self) -> String {
        let Signature { symbol, arguments, .. } = &self.signature;
        let types = arguments
            .iter()
            .map(|argument| format!("{}{}", value_type(argument.ty), if argument.optional { " option" } else { "" }));
        let pass = |argument: &Argument| {
            let value = match (argument.ty, argument.optional && self.default(argument).is_some()) {
                (Type::Options, _) => "(dtype, device, requires_grad)".into(),
                (_, true) => format!("(Some {})", variable(argument)),
                (_, false) => variable(argument),
            };
            let map = if argument.optional { "Option.map " } else { "" };
            argument.mode.as_ref().map_or(value.clone(), |mode| format!("{map}of_{} {value}", mode.to_snake_case()))
        };
        let from = product(types.collect());
        let to = result_type(&self.signature);
        let patterns = joined(self.parameters().into_iter().map(|(pattern, _)| pattern), " ");
        format!(
            "\nexternal {symbol} : {from} -> {to} = \"ml_{symbol}\"\nlet {} {patterns} = {symbol} ({})\n",
            self.name,
            list(arguments.iter().map(pass))
        )
    }
}

/// The stem of the runtime's `..._in` and `..._out` for a type.
fn marshaller(ty: Type) -> String {
    match ty {
        Type::Handle(_) => "handle".into(),
        Type::Handles(_) => "handles".into(),
        Type::DType => "dtype".into(),
        other => format!("{other:?}").to_snake_case(),
    }
}

/// The statements that tell the runtime of the numbers which size the result.
fn sizings(Signature { symbol, arguments, .. }: &Signature) -> Vec<String> {
    if symbol.starts_with("tn_arange") {
        let position = |name: &str| arguments.iter().position(|argument| argument.name == name);
        let bound = |name, usual| position(name).map_or(format!("TN_INT({usual})"), |index| format!("a{index}"));
        return vec![format!("add_range(&c.work, {}, {}, {});", bound("start", 0), bound("end", 0), bound("step", 1))];
    }
    let sizing = |(index, argument): (usize, &Argument)| {
        let function = match Sizing::of(argument, symbol)? {
            Sizing::Sizes => "add_sizes",
            Sizing::Factors if argument.ty == Type::Floats => "add_real_factors",
            Sizing::Factors => "add_factors",
        };
        let numbers = match argument {
            _ if argument.ty.is_list() => format!("a{index}.items, a{index}.length"),
            _ if argument.optional => format!("a{index}, a{index} != NULL"),
            _ => format!("&a{index}, 1"),
        };
        Some(format!("{function}(&c.work, {numbers});"))
    };
    arguments.iter().enumerate().filter_map(sizing).collect()
}

fn stub(signature: &Signature) -> String {
    let Signature { symbol, arguments, results, returned, duration, .. } = signature;
    let (mut lines, mut given) = (vec!["BEGIN;".to_owned()], Vec::new());
    let takes_handles = arguments.iter().any(|argument| matches!(argument.ty, Type::Handle(_) | Type::Handles(_)));
    let takes_a_model = arguments.iter().any(|argument| argument.ty == Type::Handle(Object::MODEL));
    for (index, Argument { ty, optional, .. }) in arguments.iter().enumerate() {
        let field = if arguments.len() == 1 { "arguments".into() } else { format!("Field(arguments, {index})") };
        let convert = marshaller(*ty);
        let wrapper = match ty {
            _ if !optional => "IN",
            Type::Int | Type::Float | Type::Bool => "POINTER_IN",
            Type::DType | Type::MemoryFormat => "OR_ABSENT",
            _ if ty.is_list() => "OR_NO_LIST",
            _ => "OR_NULL",
        };
        lines.push(format!("{wrapper}(a{index}, {convert}_in, {field});"));
        given.push(if ty.is_list() { format!("a{index}.items, a{index}.length") } else { format!("a{index}") });
    }
    let unlocks = match duration {
        Duration::Brief => "false".into(),
        Duration::BySize(growth) => {
            lines.extend(sizings(signature));
            format!("is_large(&c.work, {})", format!("{growth:?}").to_uppercase())
        }
        // A model's work need not show in the memory that is in use.
        Duration::Long if takes_handles && !takes_a_model => "has_much_in_use(&c.work)".into(),
        Duration::Long => "true".into(),
    };
    let made = |(index, outcome): (usize, &Outcome)| match *outcome {
        Outcome::Value(Type::Handle(object)) if object != Object::TENSOR => {
            format!("object_out(&c, r{index}.handle, (releaser)tn_{}_release)", object.0)
        }
        Outcome::Value(Type::TENSOR) => format!("tensor_out(&c, r{index})"),
        Outcome::Value(ty) => format!("{}_out(&c, r{index})", marshaller(ty)),
        other => format!("{}_out(&c, r{index})", format!("{other:?}").to_snake_case()),
    };
    if let [outcome @ (Outcome::Array(_) | Outcome::Characters)] = results[..] {
        let (element, make) = match outcome {
            Outcome::Array(Type::Device) => ("tn_device", "devices_out"),
            Outcome::Array(Type::Port) => ("tn_port", "ports_out"),
            Outcome::Array(_) => ("int64_t", "ints_out"),
            _ => ("char", "characters_out"),
        };
        given.push("items, capacity, &count".into());
        lines.push(format!("RETURN_ARRAY({element}, {symbol}({}), {make});", list(given)));
    } else if let Some(ty) = returned {
        lines.push(format!("CAMLreturn({}_out(&c, (result){{.integer = (int64_t){symbol}()}}));", marshaller(*ty)));
    } else {
        lines.extend(
            (!results.is_empty())
                .then(|| format!("result {};", list((0..results.len()).map(|index| format!("r{index}"))))),
        );
        given.extend((0..results.len()).map(|index| format!("(void *)&r{index}")));
        lines.push(format!("RUN({unlocks}, {symbol}({}));", list(given)));
        let made: Vec<_> = results.iter().enumerate().map(made).collect();
        match &made[..] {
            [] => lines.push("CAMLreturn(Val_unit);".into()),
            [one] => lines.push(format!("CAMLreturn({one});")),
            many => {
                lines.push(format!("CAMLlocal1(results);\n    results = caml_alloc_tuple({});", many.len()));
                lines.extend(
                    many.iter().enumerate().map(|(index, value)| format!("Store_field(results, {index}, {value});")),
                );
                lines.push("CAMLreturn(results);".into());
            }
        }
    }
    format!("\nvalue ml_{symbol}(value arguments) {{\n    {}\n}}\n", lines.join("\n    "))
}
