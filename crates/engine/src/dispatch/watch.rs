//! What happens around every call: naming the operator in errors, choosing its device, passing dimension names on, and
//! tracing.

use tenon_core::{Device, Diversion, Result};

use super::{Operand, Operator, Results, placement};
use crate::autocast;
use crate::context::{self, Restore};
use crate::plan::divert::{self, Outermost};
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
pub(crate) struct Watch<'a> {
    operator: &'a Operator,
    /// Most calls are not traced, recorded or deferred, and meet no names and no GPU.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
struct Extras {
    named: Option<Box<Named>>,
    span: Option<Box<Span>>,
    outermost: Option<Outermost>,
    autocast: Option<Restore>,
    home: Option<Restore>,
}

struct Named {
    /// The names for the results, to be lined up from the right.
    names: Vec<Option<String>>,
    _suspension: Restore,
}

#[inline(always)]
fn is_diverted(operands: &[Operand<'_>]) -> bool {
    #[cold]
    #[inline(never)]
    fn look(operands: &[Operand<'_>]) -> bool {
        let is_on_gpu = || Operand::tensors(operands).any(|tensor| tensor.device() != Device::Cpu);
        divert::is_watching() || autocast::dtype().is_some() || placement::home() == Device::Cpu && is_on_gpu()
    }
    Diversion::exists() && look(operands)
}

impl Operator {
    #[inline]
    pub fn begin(&self, operands: &[Operand<'_>]) -> Result<Watch<'_>> {
        let is_unusual = |operand: &Operand<'_>| operand.has_names() || operand.named_gpu().is_some();
        let is_plain = !trace::may_be_on() && !operands.iter().any(is_unusual) && !is_diverted(operands);
        Ok(Watch { operator: self, extras: if is_plain { None } else { Some(self.begin_with_extras(operands)?) } })
    }

    #[cold]
    #[inline(never)]
    fn begin_with_extras(&self, operands: &[Operand<'_>]) -> Result<Box<Extras>> {
        let mut extras = Box::<Extras>::default();
        extras.home = placement::enter(operands).map_err(|error| error.in_operator(self.name))?;
        extras.autocast = autocast::suspend();
        if divert::is_watching() {
            extras.outermost = Outermost::begin(self.name, false, operands);
        }
        if trace::may_be_on() {
            extras.span = Span::forward(self.name, &mut Operand::tensors(operands));
        }
        if operands.iter().any(Operand::has_names) {
            extras.named = self.take_names(operands).map_err(|error| error.in_operator(self.name))?;
        }
        Ok(extras)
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

impl Watch<'_> {
    #[inline(always)]
    pub fn end<R: Results>(self, outcome: Result<R>) -> Result<R> {
        if self.extras.is_some() || outcome.is_err() {
            return self.end_with_extras(outcome);
        }
        // There is nothing to drop, which the compiler does not see.
        std::mem::forget(self);
        outcome
    }

    #[cold]
    #[inline(never)]
    fn end_with_extras<R: Results>(self, outcome: Result<R>) -> Result<R> {
        // Each puts back the modes that it found, so they go in the reverse of the order in which they came.
        let Extras { home: _home, autocast: _autocast, outermost: _outermost, span, named } =
            self.extras.map_or_else(Extras::default, |extras| *extras);
        let results = outcome.map_err(|error| error.in_operator(self.operator.name))?;
        if let Some(named) = named {
            named.give(&results)?;
        }
        if let Some(span) = span {
            span.finish(&results.tensors())?;
        }
        Ok(results)
    }
}

impl Named {
    #[cold]
    fn give(&self, results: &dyn Results) -> Result<()> {
        let fitting = results.tensors().into_iter().filter(|result| result.rank() == self.names.len());
        fitting.into_iter().try_for_each(|result| result.rename(self.names.clone()))
    }
}
