//! An operator's parameters.

use syn::{Error, Expr, Lit, Result};

/// What a parameter holds, which fixes its C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Tensor,
    Tensors,
    OptionalTensors,
    Scalar,
    Scalars,
    Int,
    Ints,
    Float,
    Floats,
    Bool,
    Bools,
    Text,
    Dimname,
    DType,
    MemoryFormat,
    Options,
    Generator,
    /// An enum marked `#[mode]`. Only a [`Library`](crate::Library) knows whether it crosses as a number.
    Mode {
        name: String,
        numbered: bool,
    },
}

impl Kind {
    fn from_spelling(spelling: &str) -> Option<Kind> {
        Some(match spelling {
            "&Tensor" | "&mutTensor" => Kind::Tensor,
            "&[Tensor]" => Kind::Tensors,
            "&[Option<Tensor>]" => Kind::OptionalTensors,
            "Scalar" => Kind::Scalar,
            "&[Scalar]" => Kind::Scalars,
            "i64" => Kind::Int,
            "&[i64]" => Kind::Ints,
            "f64" => Kind::Float,
            "&[f64]" => Kind::Floats,
            "bool" => Kind::Bool,
            "&[bool]" => Kind::Bools,
            "&str" => Kind::Text,
            "&Dimname" => Kind::Dimname,
            "DType" => Kind::DType,
            "MemoryFormat" => Kind::MemoryFormat,
            "Options" => Kind::Options,
            "&Generator" => Kind::Generator,
            name if name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric) => {
                Kind::Mode { name: name.to_owned(), numbered: false }
            }
            _ => return None,
        })
    }

    /// What this adds to a symbol's name.
    pub fn letter(&self) -> char {
        match self {
            Kind::Tensor => 't',
            Kind::Scalar | Kind::Text | Kind::DType | Kind::Mode { numbered: false, .. } => 's',
            Kind::Int | Kind::Ints | Kind::Tensors | Kind::OptionalTensors | Kind::Mode { numbered: true, .. } => 'l',
            Kind::Float => 'd',
            Kind::Bool => 'b',
            Kind::Floats | Kind::Bools => 'a',
            Kind::Scalars => 'A',
            Kind::Dimname => 'n',
            Kind::Generator => 'G',
            Kind::MemoryFormat => 'M',
            Kind::Options => 'o',
        }
    }

    pub fn holds_tensors(&self) -> bool {
        matches!(self, Kind::Tensor | Kind::Tensors | Kind::OptionalTensors)
    }
}

/// A default value.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Absent,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Ints(Vec<i64>),
    /// A variant of the parameter's enum.
    Variant(String),
}

impl Literal {
    pub fn parse(expression: &Expr) -> Result<Literal> {
        let unsupported = || Error::new_spanned(expression, "a default is a literal, a list of integers or a variant");
        Ok(match expression {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Bool(value) => Literal::Bool(value.value),
                Lit::Int(value) => Literal::Int(value.base10_parse()?),
                Lit::Float(value) => Literal::Float(value.base10_parse()?),
                Lit::Str(value) => Literal::Text(value.value()),
                _ => return Err(unsupported()),
            },
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => match Literal::parse(expr)? {
                Literal::Int(value) => Literal::Int(-value),
                Literal::Float(value) => Literal::Float(-value),
                _ => return Err(unsupported()),
            },
            Expr::Array(list) => {
                let integer = |element| match Literal::parse(element)? {
                    Literal::Int(value) => Ok(value),
                    _ => Err(unsupported()),
                };
                Literal::Ints(list.elems.iter().map(integer).collect::<Result<_>>()?)
            }
            Expr::Path(path) if path.path.is_ident("None") => Literal::Absent,
            Expr::Path(path) => Literal::Variant(path.path.segments.last().ok_or_else(unsupported)?.ident.to_string()),
            _ => return Err(unsupported()),
        })
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub name: syn::Ident,
    pub ty: syn::Type,
    pub kind: Kind,
    pub optional: bool,
    /// Whether the operator may give the caller's variable another shape or storage: a `&mut Tensor`.
    pub rebound: bool,
    pub default: Option<Literal>,
}

impl Parameter {
    pub(crate) fn parse(argument: &syn::PatType) -> Result<Parameter> {
        let syn::Pat::Ident(syn::PatIdent { ident: name, .. }) = &*argument.pat else {
            return Err(Error::new_spanned(&argument.pat, "a parameter needs a plain name"));
        };
        let spelling = crate::spelling(&argument.ty);
        let inner = spelling.strip_prefix("Option<").and_then(|rest| rest.strip_suffix('>'));
        let kind = Kind::from_spelling(inner.unwrap_or(&spelling))
            .ok_or_else(|| Error::new_spanned(&argument.ty, "this type cannot cross the C ABI"))?;
        let default = match argument.attrs.iter().find(|attribute| attribute.path().is_ident("default")) {
            Some(attribute) => Some(Literal::parse(&attribute.parse_args()?)?),
            None => (kind == Kind::Options).then_some(Literal::Absent),
        };
        let optional = inner.is_some();
        let rebound = spelling == "&mutTensor";
        Ok(Parameter { name: name.clone(), ty: (*argument.ty).clone(), kind, optional, rebound, default })
    }

    pub(crate) fn destination(name: syn::Ident) -> Parameter {
        let ty = syn::parse_quote!(&mut Tensor);
        Parameter { name, ty, kind: Kind::Tensor, optional: false, rebound: true, default: None }
    }
}
