//! One `#[op]` declaration.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::parse::Parser;
use syn::{Error, Ident, ItemFn, Result};

use crate::{Form, Kind, Parameter};

/// What becomes of the inputs' dimension names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    #[default]
    Dropped,
    /// They are lined up from the right, as shapes are in broadcasting.
    Pointwise,
    /// Each result takes the first input's.
    Cumulative,
    /// The body moves them with their dimensions.
    Permuting,
}

/// What a result holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Tensor,
    OptionalTensor,
    Tensors,
    Bool,
}

#[derive(Clone)]
pub struct Return {
    pub name: Ident,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub struct Operator {
    /// The Rust function's name.
    pub function: Ident,
    /// PyTorch's name, which ends in `_` if the operator only works in place.
    pub name: String,
    /// PyTorch's name for the overload; empty for the default one.
    pub overload: String,
    /// The folder that holds the declaration.
    pub family: String,
    pub documentation: String,
    /// Whether it is `pub`, and so reaches C.
    pub exported: bool,
    /// Whether the body's first parameter is the dispatcher's `Call`.
    pub takes_call: bool,
    pub parameters: Vec<Parameter>,
    pub returns: Vec<Return>,
    pub forms: Vec<Form>,
    pub naming: Naming,
    /// Whether the result shares its input's storage. The in-place form then changes the input's shape.
    pub view: bool,
    /// Whether it draws random numbers, leaves its result unset, or writes to an argument, without its parameters
    /// and results showing so.
    impure: bool,
    /// Whether the full symbols carry the overload's name, to tell them from another overload's.
    pub spelled: bool,
    /// The letters of shortened symbols that belong to another overload: `tl`, `out_ttl`.
    pub omitted: Vec<String>,
}

impl Operator {
    /// Reads `#[op(arguments)] item`.
    pub fn parse(arguments: TokenStream, item: &ItemFn) -> Result<Operator> {
        let inputs = item.sig.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(argument) => Ok(argument),
            syn::FnArg::Receiver(receiver) => Err(Error::new_spanned(receiver, "an operator is a free function")),
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let takes_call = inputs.first().is_some_and(|first| crate::spelling(&first.ty) == "Call");
        let mut operator = Operator {
            function: item.sig.ident.clone(),
            name: item.sig.ident.to_string(),
            overload: String::new(),
            family: String::new(),
            documentation: crate::documentation(&item.attrs),
            exported: matches!(item.vis, syn::Visibility::Public(_)),
            takes_call,
            parameters: inputs.into_iter().skip(takes_call.into()).map(Parameter::parse).collect::<Result<_>>()?,
            returns: returns(&item.sig.output)?,
            forms: vec![Form::Plain],
            naming: Naming::default(),
            view: false,
            impure: false,
            spelled: false,
            omitted: Vec::new(),
        };
        syn::meta::parser(|meta| operator.read_tag(&meta)).parse2(arguments)?;
        operator.check().map_err(|message| Error::new_spanned(&item.sig.ident, message))?;
        Ok(operator)
    }

    fn read_tag(&mut self, meta: &syn::meta::ParseNestedMeta<'_>) -> Result<()> {
        let list = || {
            let mut names = Vec::new();
            meta.parse_nested_meta(|inner| inner.path.require_ident().map(|name| names.push(name.clone())))?;
            Ok::<_, Error>(names)
        };
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => {
                let full = meta.value()?.parse::<syn::LitStr>()?.value();
                let (name, overload) = full.split_once('.').unwrap_or((&full, ""));
                (self.name, self.overload) = (name.to_owned(), overload.to_owned());
            }
            "inplace" => self.forms.push(Form::InPlace),
            "out" => self.forms.push(Form::Out),
            "pointwise" => self.naming = Naming::Pointwise,
            "cumulative" => self.naming = Naming::Cumulative,
            "permuting" => self.naming = Naming::Permuting,
            "view" => self.view = true,
            "impure" => self.impure = true,
            "spelled" => self.spelled = true,
            "omit" => self.omitted = list()?.iter().map(Ident::to_string).collect(),
            "returns" => {
                let names = list()?;
                if names.len() != self.returns.len() {
                    return Err(meta.error("expected one name for each result"));
                }
                self.returns.iter_mut().zip(names).for_each(|(result, name)| result.name = name);
            }
            _ => return Err(meta.error("unknown tag")),
        }
        Ok(())
    }

    fn check(&self) -> std::result::Result<(), &'static str> {
        let only_tensors = self.returns.iter().all(|result| result.outcome == Outcome::Tensor);
        if self.exported && self.documentation.is_empty() {
            Err("an exported operator needs a doc comment")
        } else if self.exported && self.returns.len() > 1 && self.returns[0].name == "result" {
            Err("name the results with `returns(..)`")
        } else if self.forms.contains(&Form::InPlace) && !(self.is_method() && only_tensors && self.returns.len() == 1)
        {
            Err("an in-place form needs a tensor as the first parameter and as the only result")
        } else if self.forms.contains(&Form::Out) && !only_tensors {
            Err("an out= form needs results that are all tensors")
        } else if self.name.ends_with('_') && !self.returns.is_empty() {
            Err("an operator that only works in place returns `Result<()>`")
        } else {
            Ok(())
        }
    }

    /// Whether the first parameter is a tensor, which Rust and C++ then also accept as the receiver.
    pub fn is_method(&self) -> bool {
        self.parameters.first().is_some_and(|first| first.kind == Kind::Tensor && !first.optional)
    }

    /// Whether the plain form's results depend on its arguments alone, and it changes nothing.
    pub fn is_pure(&self) -> bool {
        let has_effect = |parameter: &Parameter| parameter.rebound || parameter.kind == Kind::Generator;
        !(self.impure || self.returns.is_empty() || self.parameters.iter().any(has_effect))
    }

    /// The parameters of `form`, in C's order. An out= form takes its dtype from its destination, not from options.
    pub fn parameters_of(&self, form: Form) -> Vec<Parameter> {
        let mut parameters = self.parameters.clone();
        match form {
            Form::Plain => {}
            Form::InPlace if self.view => parameters[0] = Parameter::destination(parameters[0].name.clone()),
            Form::InPlace => {}
            Form::Out => {
                parameters.retain(|parameter| parameter.kind != Kind::Options);
                let name = |result: &Return| match self.returns.len() {
                    1 => format_ident!("out"),
                    _ => format_ident!("out_{}", result.name),
                };
                parameters.splice(0..0, self.returns.iter().map(|result| Parameter::destination(name(result))));
            }
        }
        parameters
    }

    /// How many leading `parameters` a caller must give.
    pub fn required(parameters: &[Parameter]) -> usize {
        parameters.iter().rposition(|parameter| parameter.default.is_none()).map_or(0, |last| last + 1)
    }

    /// The Rust function that takes all the parameters of `form`.
    pub fn full_function(&self, form: Form) -> Ident {
        let function = self.function.to_string();
        let with = if Operator::required(&self.parameters) < self.parameters.len() { "_with" } else { "" };
        match (form, function.strip_suffix('_')) {
            (Form::Out, _) => format_ident!("{function}_out"),
            (Form::InPlace, _) => format_ident!("{function}{with}_"),
            (Form::Plain, Some(stem)) => format_ident!("{stem}{with}_"),
            (Form::Plain, None) => format_ident!("{function}{with}"),
        }
    }
}

fn returns(output: &syn::ReturnType) -> Result<Vec<Return>> {
    let unsupported = || Error::new_spanned(output, "an operator returns a `Result` of tensors, a list or a bool");
    let syn::ReturnType::Type(_, ty) = output else { return Err(unsupported()) };
    let spelling = crate::spelling(ty);
    let inner = spelling.strip_prefix("Result<").and_then(|rest| rest.strip_suffix('>')).ok_or_else(unsupported)?;
    let result = |part: &str| {
        let outcome = match part {
            "Tensor" => Outcome::Tensor,
            "Option<Tensor>" => Outcome::OptionalTensor,
            "Vec<Tensor>" => Outcome::Tensors,
            "bool" => Outcome::Bool,
            _ => return Err(unsupported()),
        };
        Ok(Return { name: format_ident!("result"), outcome })
    };
    inner.trim_matches(['(', ')']).split(',').filter(|part| !part.is_empty()).map(result).collect()
}
