//! Blocks, and expressions that stand where a statement may.

use syn::{Block, Expr, ExprForLoop, Item, Local, Pat, Stmt};

use super::Body;
use super::expression::compound_operator;
use crate::failure::Result;

/// What becomes of the value of a block or a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// It is that of the function.
    Returned,
    Dropped,
}

impl Body<'_, '_> {
    pub(super) fn block(&mut self, block: &Block, outcome: Outcome) -> Result<String> {
        self.scoped(|body| {
            let (statements, tail) = body.before_tail(block)?;
            Ok(statements + &tail.map_or(Ok(String::new()), |tail| body.statement(&tail, outcome))?)
        })
    }

    /// The statements of a block, whose bindings stay in scope, and the expression that ends it.
    pub(super) fn before_tail(&mut self, block: &Block) -> Result<(String, Option<Expr>)> {
        let mut text = String::new();
        for (index, statement) in block.stmts.iter().enumerate() {
            let is_last = index + 1 == block.stmts.len();
            text += &match statement {
                Stmt::Expr(tail, None) if is_last => return Ok((text, Some(tail.clone()))),
                Stmt::Macro(tail) if is_last && tail.semi_token.is_none() => {
                    return Ok((text, Some(Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: tail.mac.clone() }))));
                }
                Stmt::Expr(expression, _) => self.statement(expression, Outcome::Dropped)?,
                Stmt::Local(local) => self.local(local)?,
                Stmt::Item(Item::Const(constant)) => {
                    let own = self.type_name(&constant.ty)?;
                    let value = self.expression(&constant.expr)?;
                    format!("{own} {} = {value};\n", self.bind(&constant.ident))
                }
                other => return self.refuse(other, "this statement"),
            };
        }
        Ok((text, None))
    }

    pub(super) fn statement(&mut self, expression: &Expr, outcome: Outcome) -> Result<String> {
        Ok(match expression {
            Expr::Block(inner) if inner.label.is_none() => format!("{{\n{}}}\n", self.block(&inner.block, outcome)?),
            Expr::If(choice) => {
                let condition = self.expression(&choice.cond)?;
                let then = self.block(&choice.then_branch, outcome)?;
                let otherwise = match &choice.else_branch {
                    Some((_, otherwise)) => format!("else {}", self.statement(otherwise, outcome)?),
                    None => String::new(),
                };
                format!("if ({condition}) {{\n{then}}}\n{otherwise}")
            }
            Expr::Match(choice) => {
                let (subject, cases) = self.cases(choice, |body, value| body.statement(value, outcome))?;
                let branches = cases.into_iter().map(|(condition, statement)| match condition {
                    Some(condition) => format!("if ({condition}) {{\n{statement}}} else "),
                    None => format!("{{\n{statement}}}\n"),
                });
                format!("{{\n{subject}{}}}\n", String::from_iter(branches))
            }
            Expr::While(repeat) => {
                let condition = self.expression(&repeat.cond)?;
                format!("while ({condition}) {{\n{}}}\n", self.block(&repeat.body, Outcome::Dropped)?)
            }
            Expr::ForLoop(repeat) => self.scoped(|body| body.for_loop(repeat))?,
            Expr::Return(exit) => match &exit.expr {
                Some(value) if self.may_return => self.statement(value, Outcome::Returned)?,
                _ => return self.refuse(exit, "a return from within an expression"),
            },
            Expr::Assign(assignment) => self.assignment(&assignment.left, &assignment.right)?,
            Expr::Binary(update) if compound_operator(update.op).is_some() => {
                let operator = compound_operator(update.op).expect("it has just been seen");
                let (place, operand) = (self.expression(&update.left)?, self.expression(&update.right)?);
                format!("{place} = op::{operator}({place}, {operand});\n")
            }
            _ if outcome == Outcome::Returned => format!("return {};\n", self.expression(expression)?),
            _ => return self.refuse(expression, "this statement"),
        })
    }

    fn local(&mut self, local: &Local) -> Result<String> {
        let Some(value) = local.init.as_ref().filter(|init| init.diverge.is_none()) else {
            return self.refuse(local, "a `let` with no plain value");
        };
        // No pair need be made only to be taken apart.
        if let (Pat::Tuple(patterns), Expr::Tuple(parts)) = (&local.pat, &*value.expr) {
            let values = self.expressions(&parts.elems)?;
            return patterns.elems.iter().zip(values).map(|(pattern, value)| self.declare(pattern, value)).collect();
        }
        let value = self.expression(&value.expr)?;
        self.declare(&local.pat, value)
    }

    fn assignment(&mut self, left: &Expr, right: &Expr) -> Result<String> {
        let value = self.expression(right)?;
        match left {
            Expr::Tuple(places) if places.elems.len() == 2 => {
                let places = self.expressions(&places.elems)?;
                let both = self.fresh("both");
                Ok(format!("auto {both} = {value};\n{} = {both}.first;\n{} = {both}.second;\n", places[0], places[1]))
            }
            _ => Ok(format!("{} = {value};\n", self.expression(left)?)),
        }
    }

    fn for_loop(&mut self, repeat: &ExprForLoop) -> Result<String> {
        let source = self.expression(&repeat.expr)?;
        let items = self.fresh("items");
        let index = self.fresh("index");
        let item = self.declare(&repeat.pat, format!("{items}[{index}]"))?;
        let statements = self.block(&repeat.body, Outcome::Dropped)?;
        Ok(format!(
            "auto {items} = method::iter({source});\n\
             for (i64 {index} = 0; {index} < {items}.count; {index}++) {{\n{item}{statements}}}\n"
        ))
    }
}
