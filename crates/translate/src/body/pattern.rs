//! Patterns: those that declare variables, and those that a `match` tests.

use syn::{Expr, ExprMatch, Pat, RangeLimits};

use super::Body;
use crate::failure::Result;

const FIELDS_OF_PAIR: [&str; 2] = ["first", "second"];

/// What must hold for an arm to be taken, unless it is the last, and its translation.
type Case = (Option<String>, String);

impl Body<'_, '_> {
    /// Statements that give the variables of `pattern` their parts of `value`.
    pub(super) fn declare(&mut self, pattern: &Pat, value: String) -> Result<String> {
        match pattern {
            Pat::Wild(_) => Ok(String::new()),
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                // A variable that changes cannot wait for each use to give it a type.
                let value = if name.mutability.is_some() { format!("settled({value})") } else { value };
                Ok(format!("auto {} = {value};\n", self.bind(&name.ident)))
            }
            Pat::Type(typed) => {
                let own = self.type_name(&typed.ty)?;
                let variable = self.fresh("typed");
                Ok(format!("{own} {variable} = {value};\n{}", self.declare(&typed.pat, variable.clone())?))
            }
            Pat::Reference(reference) => self.declare(&reference.pat, value),
            Pat::Tuple(tuple) if tuple.elems.len() == 2 => {
                self.declare_parts(&tuple.elems, value, |whole, index| format!("{whole}.{}", FIELDS_OF_PAIR[index]))
            }
            Pat::Slice(slice) => self.declare_parts(&slice.elems, value, |whole, index| format!("{whole}[{index}]")),
            _ => self.refuse(pattern, "this pattern"),
        }
    }

    fn declare_parts<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        value: String,
        part: impl Fn(&str, usize) -> String,
    ) -> Result<String> {
        let whole = self.fresh("whole");
        let mut text = format!("auto {whole} = {value};\n");
        for (index, pattern) in patterns.into_iter().enumerate() {
            text += &self.declare(pattern, part(&whole, index))?;
        }
        Ok(text)
    }

    /// The statement that evaluates what is matched, and the cases. Rust has checked that they leave nothing out.
    pub(super) fn cases(
        &mut self,
        choice: &ExprMatch,
        mut translate: impl FnMut(&mut Self, &Expr) -> Result<String>,
    ) -> Result<(String, Vec<Case>)> {
        let value = self.expression(&choice.expr)?;
        let subject = self.fresh("subject");
        let mut cases = Vec::new();
        for (index, arm) in choice.arms.iter().enumerate() {
            cases.push(self.scoped(|body| {
                let mut condition = body.test(&arm.pat, &subject)?;
                if let Some((_, guard)) = &arm.guard {
                    condition = format!("{condition} && {}", body.expression(guard)?);
                }
                let is_last = index + 1 == choice.arms.len();
                Ok(((!is_last).then_some(condition), translate(body, &arm.body)?))
            })?);
        }
        Ok((format!("[[maybe_unused]] auto {subject} = {value};\n"), cases))
    }

    /// Whether `subject` matches. The pattern's names come to stand for its parts.
    fn test(&mut self, pattern: &Pat, subject: &str) -> Result<String> {
        Ok(match pattern {
            Pat::Wild(_) => "true".into(),
            Pat::Paren(inner) => self.test(&inner.pat, subject)?,
            // A capital would be a constant's or a variant's.
            Pat::Ident(name)
                if name.mutability.is_none() && !name.ident.to_string().starts_with(char::is_uppercase) =>
            {
                self.alias(&name.ident, subject.into());
                name.subpat.as_ref().map_or(Ok("true".into()), |(_, inner)| self.test(inner, subject))?
            }
            Pat::Lit(literal) => format!("op::eq({subject}, {})", self.literal(&literal.lit)?),
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "le" } else { "lt" };
                let mut bounds = Vec::new();
                for (operator, bound) in [("ge", &range.start), (below, &range.end)] {
                    if let Some(bound) = bound {
                        bounds.push(format!("op::{operator}({subject}, {})", self.expression(bound)?));
                    }
                }
                format!("({})", bounds.join(" && "))
            }
            Pat::Tuple(tuple) if tuple.elems.len() == 2 => {
                let parts = tuple.elems.iter().zip(FIELDS_OF_PAIR);
                let tests = parts.map(|(part, field)| self.test(part, &format!("{subject}.{field}")));
                format!("({})", tests.collect::<Result<Vec<_>>>()?.join(" && "))
            }
            Pat::Or(alternatives) => {
                let depth = self.bindings.len();
                let tests =
                    alternatives.cases.iter().map(|case| self.test(case, subject)).collect::<Result<Vec<_>>>()?;
                if self.bindings.len() != depth {
                    return self.refuse(pattern, "a name within alternatives");
                }
                format!("({})", tests.join(" || "))
            }
            _ => return self.refuse(pattern, "this pattern"),
        })
    }
}
