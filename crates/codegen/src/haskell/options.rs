//! `Tenon.Options`: enums for modes, and records for what would be rows of flags.

use heck::ToUpperCamelCase;
use tenon_schema::{Library, Literal, Mode, Operator};

use super::Definition;
use super::call::Runner;
use super::plain::{full_name, result};
use super::spelling::{argument_type, camel, comment, defaults, suffixed};
use crate::signature::{Argument, Signature, Type};
use crate::text::joined;

pub const SUMMARY: &str = "Settings by name: @conv2dBy defaultConv2dOptions {conv2dStride = [2]} image weight@.";
pub const IMPORTS: &str = "import qualified Prelude\nimport qualified Tenon.Layer as Layer\nimport qualified Tenon.Loader as Loader\n\
                           import qualified Tenon.Operators as Op\nimport qualified Tenon.Optimizer as Optimizer\n";

/// The enum for a mode, and the function that gives what C takes for it.
pub fn choice(mode: &Mode) -> Definition {
    let name = &mode.name;
    let constructors = joined(mode.variants.iter().map(|(variant, _)| format!("{name}{variant}")), " | ");
    let classes = "Prelude.Eq, Prelude.Show, Prelude.Enum, Prelude.Bounded";
    let mut source = format!("\n-- | A choice.\ndata {name} = {constructors}\n  deriving ({classes})\n");
    source += &format!("\nfrom{name} :: {name} -> {}\n", if mode.numbered { "Int" } else { "String" });
    for (number, (variant, names)) in mode.variants.iter().enumerate() {
        let value = if mode.numbered { number.to_string() } else { format!("{:?}", names[0]) };
        source += &format!("from{name} {name}{variant} = {value}\n");
    }
    Definition { export: format!("{name} (..), from{name}"), source }
}

pub fn operator(library: &Library, operator: &Operator) -> Vec<Definition> {
    let mut signature = Signature::of_symbol(library, operator, &operator.symbols()[0]);
    signature.documentation = operator.documentation.clone();
    for argument in &mut signature.arguments {
        name_its_default(library, argument);
    }
    let name = camel(&operator.function.to_string());
    if name.starts_with('_') {
        return Vec::new();
    }
    let callee = format!("Op.{}", full_name(&name, &signature));
    Named { result: result(&signature, Runner::of(operator)), name, callee, signature: &signature }.definitions()
}

pub fn member(signature: &Signature) -> Vec<Definition> {
    let (Some(owner), name) = signature.member() else { return Vec::new() };
    let callee = format!("{}.{}", owner.class(), full_name(&camel(name), signature));
    let name = camel(&format!("{name}_{}", owner.0));
    Named { result: result(signature, Runner::Call), name, callee, signature }.definitions()
}

/// Makes a mode's default a constructor of its enum.
fn name_its_default(library: &Library, argument: &mut Argument) {
    let Some(mode) = argument.mode.as_ref().map(|name| &library.modes[name]) else { return };
    let position = match &argument.default {
        Some(Literal::Int(number)) => Some(*number as usize),
        Some(Literal::Text(name)) => mode.variants.iter().position(|(_, names)| names[0] == *name),
        _ => None,
    };
    if let Some(position) = position {
        argument.default = Some(Literal::Variant(format!("{}{}", mode.name, mode.variants[position].0)));
    }
}

fn field_type(argument: &Argument) -> String {
    match &argument.mode {
        Some(mode) => format!("{}{mode}", if argument.optional { "Maybe " } else { "" }),
        None => argument_type(argument),
    }
}

/// A function that takes its settings as a record.
struct Named<'a> {
    name: String,
    /// The function that takes them all by position.
    callee: String,
    result: String,
    signature: &'a Signature,
}

impl Named<'_> {
    /// Whether each argument is a field. If the required ones have a row of flags, they are too, except the tensors.
    fn is_field(&self, argument: &Argument) -> bool {
        let required = self.signature.arguments.iter().filter(|argument| argument.default.is_none());
        let has_row = required.filter(|argument| argument.ty == Type::Bool).count() > 1;
        argument.default.is_some() || has_row && !matches!(argument.ty, Type::Handle(_) | Type::Handles(_))
    }

    fn field(&self, argument: &Argument) -> String {
        let stem = self.name.replace('_', "InPlace");
        format!("{stem}{}", argument.name.to_upper_camel_case())
    }

    /// None if the arguments are clear by position.
    fn definitions(&self) -> Vec<Definition> {
        let all = &self.signature.arguments;
        let (fields, positional): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|argument| self.is_field(argument));
        let has_mode = all.iter().any(|argument| argument.mode.is_some());
        let flags = all.iter().filter(|argument| argument.ty == Type::Bool).count();
        if !has_mode && flags < 2 && fields.len() < 3 {
            return Vec::new();
        }
        let function = suffixed(&self.name, "By");
        let record = self.name.replace('_', "InPlace");
        let record = format!("{}{}Options", record[..1].to_uppercase(), &record[1..]);
        let mut definitions = self.record(&record, &function, &fields);
        definitions.push(self.function(&function, (!fields.is_empty()).then_some(&record), &positional));
        definitions
    }

    fn record(&self, record: &str, function: &str, fields: &[Argument]) -> Vec<Definition> {
        if fields.is_empty() {
            return Vec::new();
        }
        let declare = |field: &Argument| format!("{} :: {}", self.field(field), field_type(field));
        let declared = joined(fields.iter().map(declare), "\n  , ");
        let keyword = if fields.len() == 1 { "newtype" } else { "data" };
        let source = format!("\n-- | For '{function}'.\n{keyword} {record} = {record}\n  {{ {declared}\n  }}\n");
        let mut definitions = vec![Definition { export: format!("{record} (..)"), source }];
        if fields.iter().all(|field| field.default.is_some()) {
            let name = format!("default{record}");
            let values = defaults(fields);
            let source = format!("\n-- | PyTorch\\'s defaults.\n{name} :: {record}\n{name} = {record}{values}\n");
            definitions.push(Definition { export: name, source });
        }
        definitions
    }

    fn function(&self, function: &str, record: Option<&String>, positional: &[Argument]) -> Definition {
        let variable = |argument: &Argument| format!("{}'", camel(&argument.name));
        let pass = |argument: &Argument| {
            let value = match self.is_field(argument) {
                true => format!("({} settings')", self.field(argument)),
                false => variable(argument),
            };
            let map = if argument.optional { "Prelude.fmap " } else { "" };
            argument.mode.as_ref().map_or(value.clone(), |mode| format!("({map}from{mode} {value})"))
        };
        let types = record.cloned().into_iter().chain(positional.iter().map(field_type)).chain([self.result.clone()]);
        let variables = record.map(|_| "settings'".to_owned()).into_iter().chain(positional.iter().map(variable));
        let source = format!(
            "\n{}{function} :: {}\n{function} {} = {} {}\n",
            comment(self.signature, positional),
            joined(types, " -> "),
            joined(variables, " "),
            self.callee,
            joined(self.signature.arguments.iter().map(pass), " ")
        );
        Definition { export: function.to_owned(), source }
    }
}
