//! Expressions. Each translation is a name, a call or within parentheses, so C++'s precedence never matters.

use syn::{BinOp, Block, Expr, ExprClosure, ExprMethodCall, Ident, Lit, Macro, Member, RangeLimits, UnOp};

use super::Body;
use crate::declaration::Formula;
use crate::failure::{Failure, Result};
use crate::prelude;

impl Body<'_, '_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Result<String> {
        Ok(match expression {
            Expr::Lit(literal) => self.literal(&literal.lit)?,
            Expr::Path(path) => self.named_value(path)?,
            Expr::Paren(inner) => self.expression(&inner.expr)?,
            // Nothing is changed through a reference, so a copy serves.
            Expr::Reference(inner) if inner.mutability.is_none() => self.expression(&inner.expr)?,
            Expr::Unary(unary) => {
                let operand = self.expression(&unary.expr)?;
                match unary.op {
                    UnOp::Neg(_) => format!("op::neg({operand})"),
                    UnOp::Not(_) => format!("op::invert({operand})"),
                    _ => operand,
                }
            }
            Expr::Binary(binary) => {
                let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
                match (binary.op, operator(binary.op)) {
                    (BinOp::And(_), _) => format!("({left} && {right})"),
                    (BinOp::Or(_), _) => format!("({left} || {right})"),
                    (_, Some(operator)) => format!("op::{operator}({left}, {right})"),
                    (_, None) => return self.refuse(binary, "an assignment within an expression"),
                }
            }
            Expr::Cast(cast) => format!("op::as<{}>({})", self.type_name(&cast.ty)?, self.expression(&cast.expr)?),
            Expr::Call(call) => {
                let Expr::Path(path) = &*call.func else { return self.refuse(call, "a call of what has no name") };
                format!("{}({})", self.callee(path)?, self.expressions(&call.args)?.join(", "))
            }
            Expr::MethodCall(call) => self.method_call(call)?,
            Expr::Field(access) => {
                let field = match &access.member {
                    Member::Named(name) if name == "re" || name == "im" => name.to_string(),
                    Member::Unnamed(place) if place.index < 2 => ["first", "second"][place.index as usize].into(),
                    other => return self.refuse(other, "this field"),
                };
                format!("{}.{field}", self.expression(&access.base)?)
            }
            Expr::Index(access) => {
                format!("{}[settled({})]", self.expression(&access.expr)?, self.expression(&access.index)?)
            }
            Expr::Tuple(pair) if pair.elems.len() == 2 => {
                format!("::pair({})", self.expressions(&pair.elems)?.join(", "))
            }
            Expr::Array(array) => format!("::array({})", self.expressions(&array.elems)?.join(", ")),
            Expr::Range(range) => match (&range.start, range.limits, &range.end) {
                (Some(start), RangeLimits::HalfOpen(_), Some(end)) => {
                    format!("op::range({}, {})", self.expression(start)?, self.expression(end)?)
                }
                _ => return self.refuse(range, "a range other than `a..b`"),
            },
            Expr::If(choice) => {
                let Some((_, otherwise)) = &choice.else_branch else {
                    return self.refuse(choice, "an `if` with no value");
                };
                let condition = self.expression(&choice.cond)?;
                let then = self.value_of(&choice.then_branch)?;
                format!("({condition} ? {then} : {})", self.expression(otherwise)?)
            }
            Expr::Match(choice) => self.immediately(|body| {
                let (subject, cases) = body.cases(choice, Body::expression)?;
                let branches = cases.into_iter().map(|(condition, value)| match condition {
                    Some(condition) => format!("{condition} ? {value} : "),
                    None => value,
                });
                Ok(format!("{subject}return {};\n", String::from_iter(branches)))
            })?,
            Expr::Block(inner) if inner.label.is_none() => self.value_of(&inner.block)?,
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Macro(call) if call.mac.path.is_ident("formula") => self.formula(&call.mac)?,
            Expr::Return(exit) => return self.refuse(exit, "a return from within an expression"),
            _ => return self.refuse(expression, "this expression"),
        })
    }

    pub(super) fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<String>> {
        all.into_iter().map(|expression| self.expression(expression)).collect()
    }

    /// One with no suffix takes the type of what it meets.
    pub(super) fn literal(&self, literal: &Lit) -> Result<String> {
        let (digits, suffix, inferred) = match literal {
            Lit::Bool(truth) => return Ok(truth.value.to_string()),
            Lit::Float(number) => (number.base10_digits().to_string(), number.suffix(), "::real"),
            Lit::Int(number) if number.suffix().starts_with('u') => {
                (format!("{}ull", number.base10_digits()), number.suffix(), "::whole")
            }
            Lit::Int(number) => (number.base10_digits().to_string(), number.suffix(), "::whole"),
            _ => return self.refuse(literal, "this literal"),
        };
        match self.plain_type(suffix) {
            Some(own) => Ok(format!("{own}({digits})")),
            None if suffix.is_empty() => Ok(format!("{inferred}({digits})")),
            None => self.refuse(literal, "this literal"),
        }
    }

    fn method_call(&mut self, call: &ExprMethodCall) -> Result<String> {
        if !prelude::defines("method", &call.method.to_string()) {
            return self.refuse(&call.method, "a method that the prelude lacks");
        }
        let generics = call.turbofish.as_ref().map_or(Ok(String::new()), |types| self.type_arguments(&types.args))?;
        let arguments = self.expressions([&*call.receiver].into_iter().chain(&call.args))?;
        Ok(format!("method::{}{generics}({})", call.method, arguments.join(", ")))
    }

    fn value_of(&mut self, block: &Block) -> Result<String> {
        self.in_lambda(|body| {
            let (statements, Some(tail)) = body.before_tail(block)? else {
                return body.refuse(block, "a block with no value");
            };
            let value = body.expression(&tail)?;
            Ok(if statements.is_empty() { value } else { format!("[&] {{\n{statements}return {value};\n}}()") })
        })
    }

    fn closure(&mut self, closure: &ExprClosure) -> Result<String> {
        self.in_lambda(|body| {
            let (mut parameters, mut statements) = (Vec::new(), String::new());
            for pattern in &closure.inputs {
                let argument = body.fresh("argument");
                parameters.push(format!("auto {argument}"));
                statements += &body.declare(pattern, argument)?;
            }
            let value = body.expression(&closure.body)?;
            Ok(format!("[&]({}) {{\n{statements}return {value};\n}}", parameters.join(", ")))
        })
    }

    fn formula(&mut self, call: &Macro) -> Result<String> {
        let formula: Formula = call.parse_body().map_err(|error| Failure::at(&self.module.file, error))?;
        if let Some(number) = &formula.number {
            return self.formula_in(&number.to_string(), &formula.names, &formula.body);
        }
        let (attempt, variable) = (self.formula_in("Guarded", &formula.names, &formula.body)?, self.fresh("attempt"));
        let repair = self.formula_in("Unbounded", &formula.names, &formula.body)?;
        Ok(format!(
            "[&] {{\nT {variable} = {attempt};\nreturn method::is_nan({variable}) ? {repair} : {variable};\n}}()"
        ))
    }

    /// The value of `formula` when each of `names` is that kind of `number`.
    fn formula_in(&mut self, number: &str, names: &[Ident], formula: &Expr) -> Result<String> {
        self.uses.extend(self.items.range()?);
        self.immediately(|body| {
            let mut text = String::new();
            for name in names {
                let Some(plain) = body.bound(name) else { return body.refuse(name, "a name that is not in scope") };
                let variable = body.bind(name);
                let number = number.to_lowercase();
                text += &format!("[[maybe_unused]] auto {variable} = associated::{number}_of<T>({plain});\n");
            }
            Ok(format!("{text}return convert<T>(method::finish({}));\n", body.expression(formula)?))
        })
    }
}

/// The function of `op` in the prelude.
fn operator(operator: BinOp) -> Option<&'static str> {
    Some(match operator {
        BinOp::Add(_) => "add",
        BinOp::Sub(_) => "sub",
        BinOp::Mul(_) => "mul",
        BinOp::Div(_) => "div",
        BinOp::Rem(_) => "rem",
        BinOp::BitAnd(_) => "bit_and",
        BinOp::BitOr(_) => "bit_or",
        BinOp::BitXor(_) => "bit_xor",
        BinOp::Shl(_) => "shl",
        BinOp::Shr(_) => "shr",
        BinOp::Eq(_) => "eq",
        BinOp::Ne(_) => "ne",
        BinOp::Lt(_) => "lt",
        BinOp::Le(_) => "le",
        BinOp::Gt(_) => "gt",
        BinOp::Ge(_) => "ge",
        _ => return None,
    })
}

/// The same for `+=` and its kin.
pub(super) fn compound_operator(operator: BinOp) -> Option<&'static str> {
    Some(match operator {
        BinOp::AddAssign(_) => "add",
        BinOp::SubAssign(_) => "sub",
        BinOp::MulAssign(_) => "mul",
        BinOp::DivAssign(_) => "div",
        BinOp::RemAssign(_) => "rem",
        BinOp::BitAndAssign(_) => "bit_and",
        BinOp::BitOrAssign(_) => "bit_or",
        BinOp::BitXorAssign(_) => "bit_xor",
        BinOp::ShlAssign(_) => "shl",
        BinOp::ShrAssign(_) => "shr",
        _ => return None,
    })
}
