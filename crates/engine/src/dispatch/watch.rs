//! What happens around every call: naming the operator in errors, passing dimension names on, and tracing.

use tenon_core::Result;

use super::{Operand, Operator, Results};
use crate::context::{self, Restore};
use crate::tensor::Names;
use crate::trace::{self, Span};

/// What becomes of the inputs' dimension names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    Dropped,
    Pointwise,
    Cumulative,
    Permuting,
}

/// A call in progress.
pub(crate) struct Watch {
    name: &'static str,
    named: Option<Box<Named>>,
    span: Option<Box<Span>>,
}

struct Named {
    /// The names for the results, to be lined up from the right.
    names: Vec<Option<String>>,
    _suspension: Restore,
}

impl Operator {
    pub fn begin(&self, operands: &[Operand<'_>]) -> Result<Watch> {
        let watch = Watch { name: self.name, named: None, span: None };
        let is_plain = !trace::may_be_on() && !operands.iter().any(Operand::has_names);
        if is_plain { Ok(watch) } else { self.begin_closely(watch, operands) }
    }

    #[cold]
    #[inline(never)]
    fn begin_closely(&self, mut watch: Watch, operands: &[Operand<'_>]) -> Result<Watch> {
        if trace::may_be_on() {
            watch.span = Span::forward(self.name, &mut Operand::tensors(operands));
        }
        if operands.iter().any(Operand::has_names) {
            watch.named = self.take_names(operands).map_err(|error| error.in_operator(self.name))?;
        }
        Ok(watch)
    }

    #[cold]
    fn take_names(&self, operands: &[Operand<'_>]) -> Result<Option<Box<Named>>> {
        let names = match self.naming {
            _ if context::modes().names_suspended => return Ok(None),
            Naming::Permuting => return Ok(None),
            Naming::Dropped => Vec::new(),
            Naming::Pointwise => Names::unify(Operand::tensors(operands))?,
            Naming::Cumulative => Names::unify(Operand::tensors(operands).take(1))?,
        };
        let suspension = context::change_modes(|modes| modes.names_suspended = true);
        Ok(Some(Box::new(Named { names, _suspension: suspension })))
    }
}

impl Watch {
    #[inline]
    pub fn end<R: Results>(self, outcome: Result<R>) -> Result<R> {
        match outcome {
            Err(error) => Err(error.in_operator(self.name)),
            Ok(results) => {
                if let Some(named) = self.named {
                    named.give(&results)?;
                }
                if let Some(span) = self.span {
                    span.finish(&results.tensors())?;
                }
                Ok(results)
            }
        }
    }
}

impl Named {
    #[cold]
    fn give(&self, results: &dyn Results) -> Result<()> {
        let fitting = results.tensors().into_iter().filter(|result| result.rank() == self.names.len());
        fitting.into_iter().try_for_each(|result| result.rename(self.names.clone()))
    }
}
