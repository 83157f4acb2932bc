//! One description of a C function for every binding, whether it is an operator's symbol or not.

use heck::ToUpperCamelCase;
use tenon_schema::{Kind, Library, Literal, Operator, Parameter, Symbol};

use crate::work::Growth;

/// A kind of handle, by its C name without `tn_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object(pub &'static str);

impl Object {
    pub const TENSOR: Object = Object("tensor");
    pub const MODEL: Object = Object("model");
    /// Those that the bindings show, longest name first. Lists become the language's own.
    pub const ALL: [Object; 8] = [
        Object("tensor_map"),
        Object("generator"),
        Object("optimizer"),
        Object("function"),
        Object::TENSOR,
        Object("loader"),
        Object("layer"),
        Object::MODEL,
    ];

    pub fn class(self) -> String {
        self.0.to_upper_camel_case()
    }

    /// The object that a C function belongs to, and its name there.
    pub fn owning(symbol: &str) -> (Option<Object>, &str) {
        let name = &symbol["tn_".len()..];
        let owned = |object: Object| Some((Some(object), name.strip_prefix(object.0)?.strip_prefix('_')?));
        Object::ALL.into_iter().find_map(owned).unwrap_or((None, name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "a dtype is one of the types")]
pub enum Type {
    Handle(Object),
    Handles(Object),
    MaybeTensors,
    Scalar,
    Scalars,
    Int,
    Ints,
    /// Dimensions to map over, of which some may be absent.
    BatchDims,
    /// A `uint64_t`.
    Natural,
    /// What a backward pass does with the graph.
    Flags,
    Float,
    Floats,
    Bool,
    Bools,
    Text,
    Texts,
    DType,
    Device,
    MemoryFormat,
    Options,
    /// An input or an output of a model.
    Port,
}

impl Type {
    pub const TENSOR: Type = Type::Handle(Object::TENSOR);

    /// Whether C takes a pointer and a length.
    pub fn is_list(self) -> bool {
        use Type::*;
        matches!(self, Handles(_) | MaybeTensors | Scalars | Ints | BatchDims | Floats | Bools | Texts)
    }
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub ty: Type,
    pub optional: bool,
    pub default: Option<Literal>,
    /// The enum whose name or number this is.
    pub mode: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Written through one pointer.
    Value(Type),
    MaybeTensor,
    Tensors,
    /// Written to the caller's array, for which C takes a pointer, a capacity and a pointer to the count.
    Array(Type),
    /// Text, written as an array is.
    Characters,
}

#[derive(Clone)]
pub struct Signature {
    pub symbol: String,
    pub documentation: String,
    /// The operator's family, or the header of any other function.
    pub family: String,
    pub arguments: Vec<Argument>,
    pub results: Vec<Outcome>,
    /// What C returns in place of a status, for a function that cannot fail.
    pub returned: Option<Type>,
    pub duration: Duration,
}

/// How long a call may keep its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duration {
    Brief,
    /// It grows with the arguments.
    BySize(Growth),
    Long,
}

impl Signature {
    pub fn of_symbol(library: &Library, operator: &Operator, symbol: &Symbol) -> Signature {
        use tenon_schema::Outcome::*;
        let results = symbol.returns.iter().map(|result| match result.outcome {
            Tensor => Outcome::Value(Type::TENSOR),
            OptionalTensor => Outcome::MaybeTensor,
            Tensors => Outcome::Tensors,
            Bool => Outcome::Value(Type::Bool),
        });
        let arguments: Vec<_> = symbol.parameters.iter().map(Argument::of_parameter).collect();
        let choices: String = arguments.iter().filter_map(|argument| argument.choices(library)).collect();
        Signature {
            symbol: symbol.name.clone(),
            documentation: format!("{}{choices}", operator.documentation),
            family: operator.family.clone(),
            arguments,
            results: results.collect(),
            returned: None,
            duration: if operator.view { Duration::Brief } else { Duration::BySize(Growth::of(operator)) },
        }
    }

    /// How many leading arguments a caller must give.
    pub fn required(&self) -> usize {
        self.arguments.iter().rposition(|argument| argument.default.is_none()).map_or(0, |last| last + 1)
    }

    /// The results, wherever C puts them.
    pub fn outcomes(&self) -> Vec<Outcome> {
        self.returned.map_or_else(|| self.results.clone(), |ty| vec![Outcome::Value(ty)])
    }

    /// For a function that is no operator: the object that it belongs to, and its name there.
    pub fn member(&self) -> (Option<Object>, &str) {
        Object::owning(&self.symbol)
    }
}

impl Argument {
    pub fn of_parameter(Parameter { name, kind, optional, default, .. }: &Parameter) -> Argument {
        let ty = match kind {
            Kind::Tensor => Type::TENSOR,
            Kind::Generator => Type::Handle(Object("generator")),
            Kind::Tensors => Type::Handles(Object::TENSOR),
            Kind::OptionalTensors => Type::MaybeTensors,
            Kind::Scalar => Type::Scalar,
            Kind::Scalars => Type::Scalars,
            Kind::Int | Kind::Mode { numbered: true, .. } => Type::Int,
            Kind::Ints => Type::Ints,
            Kind::Float => Type::Float,
            Kind::Floats => Type::Floats,
            Kind::Bool => Type::Bool,
            Kind::Bools => Type::Bools,
            Kind::Text | Kind::Dimname | Kind::Mode { numbered: false, .. } => Type::Text,
            Kind::DType => Type::DType,
            Kind::MemoryFormat => Type::MemoryFormat,
            Kind::Options => Type::Options,
        };
        let mode = if let Kind::Mode { name, .. } = kind { Some(name.clone()) } else { None };
        Argument { name: name.to_string(), ty, optional: *optional, default: default.clone(), mode }
    }

    /// A line of documentation that lists a mode's values.
    fn choices(&self, library: &Library) -> Option<String> {
        let mode = &library.modes[self.mode.as_ref()?];
        let spell = |(number, (_, names)): (usize, &(_, Vec<String>))| match mode.numbered {
            true => format!("{number} ({})", names[0]),
            false => format!("{:?}", names[0]),
        };
        Some(format!("\n`{}` is one of {}.", self.name, crate::text::list(mode.variants.iter().enumerate().map(spell))))
    }
}

/// Each form of `operator` with all its parameters.
pub fn full_symbols(operator: &Operator) -> Vec<Symbol> {
    operator.symbols().into_iter().filter(|symbol| symbol.dropped.is_empty()).collect()
}
