//! The generated part of the C++ binding: members for the written classes, and every definition.

use tenon_schema::{Form, Library, Literal, Operator};

use crate::Result;
use crate::api::Api;
use crate::output::{NOTICE, Output};
use crate::signature::{Argument, Object, Outcome, Signature, Type, full_symbols};
use crate::text::{list, prefixed};

const FOLDER: &str = "bindings/cpp/tenon/cpp/generated";

/// One C++ function.
#[derive(Clone)]
struct Overload {
    name: String,
    signature: Signature,
    /// The C++ type of each argument.
    types: Vec<String>,
    required: usize,
    returns_first: bool,
    is_method: bool,
}

pub fn write(library: &Library, api: &Api, output: &Output) -> Result<()> {
    let write =
        |name: &str, text: String| output.write(&format!("{FOLDER}/{name}.inc"), &format!("// {NOTICE}\n{text}"));
    let operators: Vec<_> = library.operators.iter().flat_map(|operator| overloads(library, operator)).collect();
    // The namespaces `tenon` and `torch` both include the operators. But libtorch's method `where` is not the condition's.
    let (own_methods, methods): (Vec<_>, Vec<_>) =
        operators.iter().filter(|overload| overload.is_method).partition(|method| method.name == "where");
    write("methods", methods.iter().map(|method| method.declaration(Object::TENSOR)).collect())?;
    let functions = operators.iter().map(Overload::free_function);
    write("operators", functions.chain(methods.iter().map(|method| method.definition(Object::TENSOR))).collect())?;
    write("namespaces", ["fft", "special"].map(|prefix| namespace(prefix, &operators)).concat())?;

    let free = api.members(None).into_iter().map(Overload::of_member);
    let mut definitions: String = free.map(|function| function.free_function()).collect();
    for object in Object::ALL {
        let own: Vec<_> = api.members(Some(object)).into_iter().map(Overload::of_member).collect();
        let own_methods = own_methods.iter().copied().filter(|_| object == Object::TENSOR);
        let members: Vec<_> = own.iter().chain(own_methods).collect();
        write(object.0, members.iter().map(|member| member.declaration(object)).collect())?;
        definitions.extend(members.iter().map(|member| member.definition(object)));
    }
    let numbered = library.modes.values().filter(|mode| mode.numbered).map(|mode| {
        let variants = list(mode.variants.iter().map(|(variant, _)| variant));
        format!("\nstruct {} {{\n    enum : int64_t {{ {variants} }};\n}};\n", mode.name)
    });
    write("modes", numbered.collect())?;
    write("definitions", definitions)
}

/// The operators whose names start with `prefix`, as libtorch has them: `fft::rfft` for `fft_rfft`.
fn namespace(prefix: &str, operators: &[Overload]) -> String {
    let renamed = |overload: &Overload| {
        let name = overload.name.strip_prefix(prefix)?.strip_prefix('_')?.to_owned();
        Some(Overload { name, ..overload.clone() }.free_function())
    };
    let functions: String = operators.iter().filter_map(renamed).collect();
    format!("\nnamespace {prefix} {{\n{functions}\n}}  // namespace {prefix}\n")
}

/// How a function that is no operator is declared.
pub fn member_synopsis(signature: &Signature) -> String {
    let member = Overload::of_member(signature.clone());
    let parameters = member.parameters(member.is_method.into(), true);
    match (signature.member().0.map(Object::class), &*member.name) {
        (Some(class), "new") => format!("{class}({parameters})"),
        (Some(class), name) => format!("{} {class}::{name}({parameters})", member.result_type()),
        (None, name) => format!("{} {name}({parameters})", member.result_type()),
    }
}

/// How the plain form is declared.
pub fn synopsis(library: &Library, operator: &Operator) -> String {
    let plain = &overloads(library, operator)[0];
    format!("{} {}({})", plain.result_type(), plain.name, plain.parameters(0, true))
}

fn overloads(library: &Library, operator: &Operator) -> Vec<Overload> {
    let siblings: Vec<_> = library.operators.iter().filter(|other| other.name == operator.name).collect();
    let types =
        |arguments: &[Argument]| arguments.iter().map(|a| parameter_type(a, siblings.len() > 1)).collect::<Vec<_>>();
    let mut overloads = Vec::new();
    for symbol in full_symbols(operator) {
        let signature = Signature::of_symbol(library, operator, &symbol);
        let rival = |other: &&Operator| {
            let rival = full_symbols(other).into_iter().find(|rival| rival.form == symbol.form)?;
            let rival = Signature::of_symbol(library, other, &rival);
            Some((types(&rival.arguments), rival.required()))
        };
        let own = types(&signature.arguments);
        let position = siblings.iter().position(|other| other.function == operator.function);
        // A call that an earlier overload accepts as it is written belongs to that one.
        let earlier: Vec<_> = siblings[..position.unwrap_or(0)].iter().filter_map(rival).collect();
        let is_taken = |&arity: &usize| {
            earlier.iter().any(|(types, least)| arity >= *least && types.get(..arity) == Some(&own[..arity]))
        };
        let required =
            (signature.required()..own.len()).rfind(is_taken).map_or(signature.required(), |arity| arity + 1);
        let overload = |types: Vec<String>| Overload {
            name: format!(
                "{}{}",
                operator.name,
                match symbol.form {
                    Form::Plain => "",
                    Form::InPlace => "_",
                    Form::Out => "_out",
                }
            ),
            signature: signature.clone(),
            types,
            required,
            returns_first: symbol.form == Form::InPlace || operator.name.ends_with('_'),
            is_method: symbol.form != Form::Out && operator.is_method() && !operator.name.starts_with('_'),
        };
        overloads.push(overload(own.clone()));
        // C++ would rather read `{2}` as a number than as a list, unless the list is of this very type.
        let rivals: Vec<_> = siblings.iter().filter_map(rival).collect();
        let is_number = |at: usize| {
            rivals.iter().any(|(types, _)| {
                types.get(..at) == Some(&own[..at]) && types.get(at).is_some_and(|ty| ty == "int64_t")
            })
        };
        if let Some(at) = (0..own.len()).find(|&at| signature.arguments[at].ty == Type::Ints && is_number(at)) {
            let mut braced = overload(own.clone());
            (braced.types[at], braced.required) = ("std::initializer_list<int64_t>".into(), required.max(at + 1));
            overloads.push(braced);
        }
    }
    overloads
}

/// Among overloads a bool is a `Flag`, which no number turns into.
fn parameter_type(Argument { ty, optional, .. }: &Argument, is_overloaded: bool) -> String {
    match (ty, optional) {
        (Type::Handle(object), false) => format!("const {} &", object.class()),
        (Type::Handle(object), true) => format!("Maybe<{}>", object.class()),
        (Type::Handles(object), _) => format!("List<{}>", object.class()),
        (Type::MaybeTensors, _) => "List<Maybe<Tensor>>".into(),
        (Type::Scalar, true) => "MaybeScalar".into(),
        (Type::Scalars, _) => "List<Scalar>".into(),
        (Type::Ints, _) => format!("{}List<int64_t>", if *optional { "Maybe" } else { "" }),
        (Type::BatchDims, _) => "List<BatchDim>".into(),
        (Type::Floats, _) => format!("{}List<double>", if *optional { "Maybe" } else { "" }),
        (Type::Bools, _) => "List<bool>".into(),
        (Type::Texts, _) => "List<Text>".into(),
        (Type::Text, _) => if *optional { "MaybeText" } else { "Text" }.into(),
        (Type::Bool, false) if is_overloaded => "Flag".into(),
        (_, false) => value_type(*ty),
        (_, true) => format!("std::optional<{}>", value_type(*ty)),
    }
}

fn value_type(ty: Type) -> String {
    match ty {
        Type::Handle(object) => object.class(),
        Type::Int => "int64_t".into(),
        Type::Natural => "uint64_t".into(),
        Type::Flags => "Graph".into(),
        Type::Float => "double".into(),
        Type::Bool => "bool".into(),
        Type::Text => "std::string".into(),
        other => format!("{other:?}"),
    }
}

fn literal(Argument { ty, default, .. }: &Argument) -> Option<String> {
    Some(match (default.as_ref()?, ty) {
        (_, Type::Options | Type::Flags) => "{}".into(),
        (Literal::Absent, _) => "std::nullopt".into(),
        (Literal::Bool(value), _) => value.to_string(),
        (Literal::Int(value), _) => value.to_string(),
        (Literal::Float(value), _) => format!("{value:?}"),
        (Literal::Text(value), _) => format!("{value:?}"),
        (Literal::Ints(values), _) => format!("{{{}}}", list(values)),
        (Literal::Variant(name), _) => format!("{ty:?}::{name}"),
    })
}

/// The C arguments for the C++ value `name`.
fn passed(argument: &Argument, name: &str) -> String {
    match argument.ty {
        Type::Handle(_) => format!("{name}.handle()"),
        Type::Ints => format!("std::data({name}), static_cast<int64_t>({name}.size())"),
        Type::Floats | Type::Bools => format!("{name}.data(), {name}.size()"),
        ty if ty.is_list() => format!("detail::c({name}), {name}.size()"),
        Type::Int | Type::Natural | Type::Float | Type::Bool if !argument.optional => name.into(),
        _ => format!("detail::c({name})"),
    }
}

/// For the C variable `name`: its type, the result's C++ type, and the conversion.
fn received(outcome: Outcome, name: &str) -> (String, String, String) {
    match outcome {
        Outcome::Value(Type::Handle(object)) => {
            (format!("tn_{}", object.0), object.class(), format!("{}::adopt({name})", object.class()))
        }
        Outcome::MaybeTensor => ("tn_tensor".into(), "std::optional<Tensor>".into(), format!("detail::maybe({name})")),
        Outcome::Tensors => ("tn_tensor_list".into(), "std::vector<Tensor>".into(), format!("detail::tensors({name})")),
        Outcome::Value(Type::Text) => ("const char *".into(), "std::string".into(), name.into()),
        Outcome::Value(ty @ (Type::Scalar | Type::DType | Type::Device | Type::Port)) => {
            (format!("tn_{}", value_type(ty).to_lowercase()), value_type(ty), format!("{}({name})", value_type(ty)))
        }
        Outcome::Value(ty) => (value_type(ty), value_type(ty), name.into()),
        Outcome::Array(ty) => {
            (received(Outcome::Value(ty), name).0, format!("std::vector<{}>", value_type(ty)), String::new())
        }
        Outcome::Characters => ("char".into(), "std::string".into(), String::new()),
    }
}

impl Overload {
    fn of_member(signature: Signature) -> Overload {
        let (owner, name) = signature.member();
        Overload {
            name: name.to_owned(),
            types: signature.arguments.iter().map(|argument| parameter_type(argument, false)).collect(),
            required: signature.required(),
            returns_first: false,
            is_method: signature.arguments.first().is_some_and(|first| Some(first.ty) == owner.map(Type::Handle)),
            signature,
        }
    }

    fn result_type(&self) -> String {
        let types: Vec<_> = self.signature.outcomes().into_iter().map(|outcome| received(outcome, "").1).collect();
        match &types[..] {
            [] if self.returns_first => "const Tensor &".into(),
            [] => "void".into(),
            [one] => one.clone(),
            _ => format!("std::tuple<{}>", list(types)),
        }
    }

    fn parameters(&self, first: usize, with_defaults: bool) -> String {
        let declare = |(index, (argument, ty)): (usize, (&Argument, &String))| {
            let default = literal(argument).filter(|_| with_defaults && index >= self.required);
            format!("{ty} {}{}", argument.name, default.map_or(String::new(), |value| format!(" = {value}")))
                .replace("& ", "&")
        };
        list(self.signature.arguments.iter().zip(&self.types).enumerate().skip(first).map(declare))
    }

    /// The statements, where the first argument is `*this` if `in_method`.
    fn body(&self, in_method: bool) -> String {
        let Signature { symbol, arguments, results, returned, .. } = &self.signature;
        let name = |index: usize| if in_method && index == 0 { "(*this)" } else { &arguments[index].name };
        let mut given: Vec<_> =
            arguments.iter().enumerate().map(|(index, argument)| passed(argument, name(index))).collect();
        if let [outcome @ (Outcome::Array(_) | Outcome::Characters)] = results[..] {
            let (element, collection, _) = received(outcome, "");
            given.push("items, capacity, count".into());
            let fill = format!(
                "[&]({element} *items, int64_t capacity, int64_t *count) {{ return {symbol}({}); }}",
                list(given)
            );
            return format!("    return detail::collect<{collection}, {element}>({fill});\n");
        } else if returned.is_some() {
            return format!("    return {symbol}();\n");
        }
        let results: Vec<_> =
            results.iter().enumerate().map(|(index, &outcome)| received(outcome, &format!("r{index}"))).collect();
        given.extend((0..results.len()).map(|index| format!("&r{index}")));
        let variables: String =
            results.iter().enumerate().map(|(index, (ty, ..))| format!("    {ty} r{index};\n")).collect();
        let ending = match &results[..] {
            [] if self.returns_first => format!("    return {};\n", name(0)),
            [] => String::new(),
            [(.., one)] => format!("    return {one};\n"),
            _ => format!("    return {{{}}};\n", list(results.iter().map(|(.., value)| value))),
        };
        format!("{variables}    detail::check({symbol}({}));\n{ending}", list(given))
    }

    fn free_function(&self) -> String {
        let (comment, result) = (prefixed("/// ", &self.signature.documentation), self.result_type());
        format!("\n{comment}inline {result} {}({}) {{\n{}}}\n", self.name, self.parameters(0, true), self.body(false))
    }

    fn declaration(&self, owner: Object) -> String {
        let (comment, result) = (prefixed("/// ", &self.signature.documentation), self.result_type());
        let parameters = self.parameters(self.is_method.into(), true);
        match &*self.name {
            "new" => format!("\n{comment}explicit {}({parameters});\n", owner.class()),
            name if self.is_method => format!("\n{comment}{result} {name}({parameters}) const;\n"),
            name => format!("\n{comment}static {result} {name}({parameters});\n"),
        }
    }

    fn definition(&self, owner: Object) -> String {
        let class = owner.class();
        let result = self.result_type();
        let parameters = self.parameters(self.is_method.into(), false);
        let body = self.body(self.is_method);
        match &*self.name {
            "new" => format!("\ninline {class}::{class}({parameters}) {{\n{}}}\n", body.replace("return", "*this =")),
            name => format!(
                "\ninline {result} {class}::{name}({parameters}){} {{\n{body}}}\n",
                if self.is_method { " const" } else { "" }
            ),
        }
    }
}
