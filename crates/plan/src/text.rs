//! A plan as text: a line for each step.

use std::fmt;

use tenon_core::Device;

use crate::{BufferId, Plan, Source, Step, View};

impl Plan {
    /// The letter says where a buffer comes from: given, constant, packed, temporary or result.
    pub(crate) fn name(&self, buffer: BufferId) -> String {
        let letter = match self.program.buffers[buffer].source {
            Source::Given { .. } => 'g',
            Source::Constant(_) => 'c',
            Source::Prepared(_) => 'p',
            Source::Made if self.program.results.contains(&buffer) => 'r',
            Source::Made => 't',
        };
        format!("{letter}{buffer}")
    }

    pub(crate) fn describe(&self, view: &View) -> String {
        let sizes: Vec<String> = view.layout.sizes.iter().map(i64::to_string).collect();
        format!("{}:{}[{}]", self.name(view.buffer), view.dtype, sizes.join(","))
    }

    /// How many steps there are, and what memory they take.
    pub(crate) fn summary(&self) -> String {
        let mut launches: Vec<usize> =
            self.program.steps.iter().flat_map(|step| &step.origins).map(|origin| origin.position).collect();
        launches.sort_unstable();
        launches.dedup();
        let steps = self.program.steps.len();
        let launches = launches.len();
        let memory = &self.memory;
        let (peak, arena) = (memory.peak_bytes, memory.arena_bytes);
        let place = if memory.device == Device::Cpu { String::new() } else { format!(" on {}", memory.device) };
        format!("{steps} steps for {launches} kernels{place}, peak {peak} B with an arena of {arena} B")
    }
}

impl Step {
    /// The name of the kernel's type.
    pub(crate) fn kernel_name(&self) -> String {
        format!("{:?}", self.kernel).chars().take_while(char::is_ascii_alphanumeric).collect()
    }

    /// The user's operators whose work it does, each after its contexts where they change.
    pub(crate) fn operators(&self) -> String {
        let mut contexts = &None;
        let mut names: Vec<String> = Vec::new();
        for origin in &self.origins {
            let is_elsewhere = std::mem::replace(&mut contexts, &origin.contexts) != contexts;
            let place = contexts.as_ref().filter(|_| is_elsewhere).map(|place| format!("{} > ", place.escape_debug()));
            let direction = if origin.is_backward { " backward" } else { "" };
            names.push(format!("{}{}{direction}", place.unwrap_or_default(), origin.operator));
        }
        names.join(", ")
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        for (index, step) in self.program.steps.iter().enumerate() {
            let inputs: Vec<String> = step.inputs.iter().flatten().map(|view| self.describe(view)).collect();
            let outputs: Vec<String> = step.outputs.iter().map(|view| self.describe(view)).collect();
            let (inputs, outputs) = (inputs.join(", "), outputs.join(", "));
            let equals = if outputs.is_empty() { "" } else { " = " };
            writeln!(f, "{index:>4}  {outputs}{equals}{}({inputs})  # {}", step.kernel_name(), step.operators())?;
        }
        Ok(())
    }
}
