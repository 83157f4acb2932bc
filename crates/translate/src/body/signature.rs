//! The heads of functions, and types.

use syn::{Expr, FnArg, GenericArgument, GenericParam, Item, ItemFn, Pat, PathArguments, ReturnType, Type};

use super::Body;
use super::statement::Outcome;
use crate::declaration::Arm;
use crate::failure::Result;

const SAME_IN_BOTH: [&str; 16] =
    ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "c64", "c128", "bool", "Bool"];

impl Body<'_, '_> {
    /// A template of the operands' type and the result's.
    pub fn arm(&mut self, name: &str, arm: &Arm) -> Result<String> {
        self.type_parameters.push("T".into());
        let variables = Vec::from_iter(arm.operands.iter().chain(&arm.parameters).map(|name| self.bind(name)));
        let parameters = Vec::from_iter(variables.iter().map(|variable| format!("T {variable}"))).join(", ");
        let define = |head: &str, statements: String| {
            format!("template <class T, class Result> {head}({parameters}) {{\n{statements}}}\n")
        };
        let mut returning = |body: &Expr| self.statement(body, Outcome::Returned);
        let Some(fallback) = &arm.fallback else { return Ok(define(&format!("Result {name}"), returning(&arm.body)?)) };

        let arguments = format!("<T, Result>({})", variables.join(", "));
        let choice = format!(
            "Result attempt = {name}_attempt{arguments};\n\
             return method::is_nan(attempt) ? {name}_fallback{arguments} : attempt;\n"
        );
        Ok([
            define(&format!("Result {name}_attempt"), returning(&arm.body)?),
            define(&format!("__noinline__ Result {name}_fallback"), returning(fallback)?),
            define(&format!("Result {name}"), choice),
        ]
        .concat())
    }

    /// A constant becomes a function.
    pub fn item(&mut self, item: &Item) -> Result<String> {
        match item {
            Item::Fn(function) => self.function(function),
            Item::Const(constant) => {
                let own = self.type_name(&constant.ty)?;
                let value = self.expression(&constant.expr)?;
                Ok(format!("inline {own} {}() {{ return {value}; }}\n", constant.ident))
            }
            other => self.refuse(other, "this item"),
        }
    }

    fn function(&mut self, ItemFn { attrs, sig, block, .. }: &ItemFn) -> Result<String> {
        let mut generics = Vec::new();
        for generic in &sig.generics.params {
            match generic {
                GenericParam::Type(generic) => {
                    self.type_parameters.push(generic.ident.to_string());
                    generics.push(format!("class {}", generic.ident));
                }
                GenericParam::Const(generic) => {
                    let own = self.type_name(&generic.ty)?;
                    self.alias(&generic.ident, format!("{own}({})", generic.ident));
                    generics.push(format!("int {}", generic.ident));
                }
                GenericParam::Lifetime(_) => return self.refuse(generic, "a lifetime"),
            }
        }
        let mut types = Vec::<String>::new();
        let mut parameters = Vec::new();
        for input in &sig.inputs {
            let FnArg::Typed(input) = input else { return self.refuse(input, "a receiver") };
            let Pat::Ident(name) = &*input.pat else { return self.refuse(&input.pat, "a pattern among parameters") };
            let own = match &*input.ty {
                Type::BareFn(_) | Type::ImplTrait(_) => {
                    let generic = self.fresh("Any");
                    generics.push(format!("class {generic}"));
                    generic
                }
                other => self.type_name(other)?,
            };
            // Only the first argument of a type decides what that is, so that a later one may be a literal.
            let declared = if types.contains(&own) { format!("Same<{own}>") } else { own.clone() };
            parameters.push(format!("{declared} {}", self.bind(&name.ident)));
            types.push(own);
        }
        let ReturnType::Type(_, result) = &sig.output else { return self.refuse(sig, "a function with no result") };
        let result = self.type_name(result)?;
        let statements = self.block(block, Outcome::Returned)?;
        let template =
            if generics.is_empty() { "inline".into() } else { format!("template <{}>", generics.join(", ")) };
        // Copying a large function into each lane of each caller would take the compiler seconds.
        let is_inline = attrs.iter().any(|attribute| attribute.path().is_ident("inline"));
        let hint = if is_inline { "" } else { " __noinline__" };
        Ok(format!("{template}{hint} {result} {}({}) {{\n{statements}}}\n", sig.ident, parameters.join(", ")))
    }

    pub(super) fn type_name(&self, rust: &Type) -> Result<String> {
        match rust {
            Type::Path(path) if path.qself.is_none() && path.path.segments.len() == 1 => {
                let segment = &path.path.segments[0];
                let name = segment.ident.to_string();
                match &segment.arguments {
                    PathArguments::AngleBracketed(generics) if name == "Complex" || name == "Option" => {
                        Ok(name + &self.type_arguments(&generics.args)?)
                    }
                    _ => self.plain_type(&name).map_or_else(|| self.refuse(rust, "this type"), Ok),
                }
            }
            Type::Tuple(tuple) if tuple.elems.len() == 2 => {
                Ok(format!("Pair<{}, {}>", self.type_name(&tuple.elems[0])?, self.type_name(&tuple.elems[1])?))
            }
            Type::Array(array) => {
                let len = match &array.len {
                    Expr::Lit(_) | Expr::Path(_) => quote::ToTokens::to_token_stream(&array.len),
                    other => return self.refuse(other, "a computed length"),
                };
                Ok(format!("Array<{}, {len}>", self.type_name(&array.elem)?))
            }
            _ => self.refuse(rust, "this type"),
        }
    }

    /// A type that has no parameters.
    pub(super) fn plain_type(&self, name: &str) -> Option<String> {
        match name {
            "usize" => Some("u64".into()),
            "isize" => Some("i64".into()),
            _ if SAME_IN_BOTH.contains(&name) || self.type_parameters.iter().any(|own| own == name) => {
                Some(name.into())
            }
            _ => None,
        }
    }

    /// With their angle brackets.
    pub(super) fn type_arguments<'g>(
        &self,
        arguments: impl IntoIterator<Item = &'g GenericArgument>,
    ) -> Result<String> {
        let names = arguments.into_iter().map(|argument| match argument {
            GenericArgument::Type(argument) => self.type_name(argument),
            other => self.refuse(other, "this generic argument"),
        });
        Ok(format!("<{}>", names.collect::<Result<Vec<_>>>()?.join(", ")))
    }
}
