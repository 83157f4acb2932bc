//! A function that runs its body once for each signature, and replays a plan after that.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tenon_core::{Result, ensure};
use tenon_macros::mode;
use tenon_plan::Passes;

use super::Body;
use super::capture::{Capture, Draft, capture};
use super::gradient::{Again, Backprop, Gradient};
use super::notice::REVISION;
use super::record::{Guard, Purpose, Recorders, Refusal};
use super::rehearsal::BackwardDraft;
use super::signature::{Signature, owner};
use super::stage::Stage;
use super::template::Template;
use super::unwrapped::{Unwrapped, Wrappings};
use crate::autograd::{self, Function};
use crate::{Tensor, autocast, trace};

/// A function forgets the plan that it has gone longest without when it would have more than this.
const MOST_PLANS: usize = 32;

/// How plans are written out.
#[mode]
pub enum PlanFormat {
    /// A line for each step.
    Text,
    /// A graph in the DOT language.
    Graphviz,
}

/// What [`compile`] gives. Cloning gives another reference to the same plans, and any thread may call it.
#[derive(Clone)]
pub struct Compiled(Arc<Inner>);

struct Inner {
    body: Body,
    purpose: Purpose,
    passes: Passes,
    /// The latest to be used comes first.
    entries: Mutex<Vec<Arc<Entry>>>,
}

struct Entry {
    signature: Signature,
    /// The arguments, as messages show them.
    title: String,
    /// The [`REVISION`] before it was recorded.
    revision: u64,
    guards: Arc<[Guard]>,
    template: Result<Template, Refusal>,
}

/// A function that does what `body` does. It runs that once for each new signature, and then replays the kernels,
/// fused. A body that reads elements on the host runs every time.
pub fn compile(body: impl Function + Send + Sync + 'static) -> Compiled {
    Compiled::with_passes(body, false, Passes::usual())
}

/// Like [`compile`], but a body that could not be replayed is an error that says why.
pub fn compile_strictly(body: impl Function + Send + Sync + 'static) -> Compiled {
    Compiled::with_passes(body, true, Passes::usual())
}

impl Compiled {
    #[doc(hidden)]
    pub fn with_passes(body: impl Function + Send + Sync + 'static, is_strict: bool, passes: Passes) -> Compiled {
        let purpose = if is_strict { Purpose::CompileStrictly } else { Purpose::Compile };
        Compiled(Arc::new(Inner { body: Arc::new(body), purpose, passes, entries: Mutex::default() }))
    }

    /// The outputs for `arguments`.
    pub fn call(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        // Each of these needs to see the body's own operators.
        let is_observed =
            trace::is_running() || autograd::is_in_checkpoint() || Recorders::current().innermost().is_some();
        if is_observed {
            return (self.0.body)(arguments);
        }
        if let Some(named) = arguments.iter().find(|argument| argument.has_names()) {
            let is_strict = self.0.purpose == Purpose::CompileStrictly;
            ensure!(!is_strict, Argument, "the function cannot be compiled: {named:?} has named dimensions");
            return (self.0.body)(arguments);
        }
        match Unwrapped::of(arguments, |_| false)? {
            Some(Unwrapped { arguments, wrappings }) => self.call_plain(&arguments, wrappings),
            None => self.call_plain(arguments, Wrappings::default()),
        }
    }

    fn call_plain(&self, arguments: &[Tensor], wrappings: Wrappings) -> Result<Vec<Tensor>> {
        let signature = Signature::of(arguments, wrappings);
        let Some((entry, found)) = self.find(&signature, arguments) else { return self.record(signature, arguments) };
        if let Ok(template) = &entry.template
            && let Some(binding) = template.bind(arguments, &found)
            && let Some(outputs) = template.replay(arguments, binding)?
        {
            return Ok(outputs);
        }
        signature.wrappings.around(&self.0.body)(arguments)
    }

    /// The entry that suits, and the collected gradients that its plan takes.
    fn find(&self, signature: &Signature, arguments: &[Tensor]) -> Option<(Arc<Entry>, Vec<Tensor>)> {
        let suits = |entry: &Entry| {
            let is_current = entry.revision == REVISION.load(Relaxed);
            (is_current && entry.signature == *signature && entry.guards.iter().all(Guard::holds)).then_some(())?;
            match &entry.template {
                Ok(template) => {
                    let found = template.gradients_found(arguments)?;
                    let fits = template.bind(arguments, &found).is_some();
                    fits.then_some(found)
                }
                Err(refusal) => refusal.lasts.then(Vec::new),
            }
        };
        let mut entries = self.0.entries.lock();
        let (index, found) = entries.iter().enumerate().find_map(|(index, entry)| Some((index, suits(entry)?)))?;
        entries[..=index].rotate_right(1);
        Some((entries[0].clone(), found))
    }

    fn record(&self, signature: Signature, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let revision = REVISION.load(Relaxed);
        let body = signature.wrappings.around(&self.0.body);
        let Capture { mut outputs, guards, draft } =
            capture(self.0.purpose, &*body, arguments, |index| owner(arguments, index))?;
        let template = match draft {
            Ok(draft) => Ok(self.complete(body, draft, &guards, arguments, &mut outputs)?),
            Err(refusal) => Err(refusal),
        };
        let entry = Arc::new(Entry { signature, title: format!("{arguments:?}"), revision, guards, template });
        let is_passing = |entry: &mut Arc<Entry>| {
            entry.revision < revision || entry.template.as_ref().is_err_and(|refusal| !refusal.lasts)
        };
        // Dropping an entry may run the host's deleters, which must find nothing locked.
        let _dropped: Vec<_> = {
            let mut entries = self.0.entries.lock();
            let mut dropped: Vec<_> = entries.extract_if(.., is_passing).collect();
            entries.insert(0, entry);
            if entries.len() > MOST_PLANS {
                dropped.extend(entries.pop());
            }
            dropped
        };
        Ok(outputs)
    }

    /// Also makes the first call's `outputs` as a replay would, which frees the body's own graph.
    fn complete(
        &self,
        body: Body,
        mut draft: Draft,
        guards: &Arc<[Guard]>,
        arguments: &[Tensor],
        outputs: &mut Vec<Tensor>,
    ) -> Result<Template> {
        let found: Vec<Tensor> = draft.found.iter().filter_map(|(_, gradient)| gradient.clone()).collect();
        let slots = draft.slots(&[arguments, &found].concat());
        if draft.backward.as_ref().is_some_and(|backward| !backward.sources.is_empty()) {
            // Weights that have gradients are about to change.
            draft.forward.forget_what_lasts();
        }
        let is_harmless = !draft.forward.writes_given() && !draft.has_effects && draft.left.is_empty();
        let (generators, states) = draft.generators.into_iter().unzip();
        let again = Again { body, autocast: autocast::dtype(), guards: guards.clone(), generators, is_harmless };
        let gradient = draft.backward.map(|BackwardDraft { outputs, sources, rule }| {
            let rule = rule.map(|rehearsal| Backprop::new(rehearsal, Vec::new(), self.0.passes));
            Arc::new(Gradient { name: "compiled", outputs, sources, rule, again })
        });
        let form = |gradient: Tensor| (gradient.dtype(), gradient.layout().clone());
        let template = Template {
            forward: Stage::new(draft.forward, self.0.passes),
            slots,
            outputs: draft.outputs,
            found: draft.found.into_iter().map(|(holder, gradient)| (holder, gradient.map(form))).collect(),
            left: draft.left,
            gradient,
        };
        let mut binding = template.bind(arguments, &found).expect("the template was made for these");
        binding.results = draft.results;
        *outputs = template.outputs(arguments, &binding, states)?;
        drop(binding);
        Ok(template)
    }

    /// Each plan, from the latest to be used: its steps, the operators that each does the work of, and its memory.
    /// For a body that could not be compiled, it says why.
    pub fn describe(&self, format: PlanFormat) -> String {
        let entries = self.0.entries.lock().clone();
        let mut text = String::new();
        for (number, entry) in entries.iter().enumerate() {
            let title = match &entry.template {
                Ok(_) => format!("plan for {}", entry.title),
                Err(Refusal { reason, .. }) => format!("not compiled for {}: {reason}", entry.title),
            };
            let plan = entry.template.as_ref().ok().map(|template| template.forward.plan());
            _ = match (format, plan) {
                (PlanFormat::Text, Some(plan)) => write!(text, "{title}: {plan}"),
                (PlanFormat::Text, None) => writeln!(text, "{title}"),
                (PlanFormat::Graphviz, _) => write!(text, "{}", tenon_plan::subgraph(number, &title, plan)),
            };
        }
        if format == PlanFormat::Graphviz { format!("digraph plans {{\n{text}}}\n") } else { text }
    }
}
