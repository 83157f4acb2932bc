//! Connectionist temporal classification.

use tenon_core::{Result, memory};
use tenon_cpu::loss::{Ctc, CtcBackward, Transcripts};

use crate::Operand;
use crate::job::{Job, Outcome, Temporary, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, THREADS};
use crate::twins::network::shared::upload;

static CTC: Source = source!("ctc.cu", AXES, THREADS);

/// The transcripts on the GPU, with the shapes that go with them.
struct Lattice<'a> {
    transcripts: &'a Transcripts,
    /// A `Header` for each sample, and then the labels.
    table: Temporary,
    log_probs: Operand<'a>,
}

impl<'a> Lattice<'a> {
    fn new(job: &Job<'_>, transcripts: &'a Transcripts, log_probs: Operand<'a>) -> Result<Self> {
        let Transcripts { labels, spans, durations, .. } = transcripts;
        let mut words = memory::vec_with_capacity(3 * spans.len() + labels.len())?;
        let headers = spans.iter().zip(durations).flat_map(|(span, &duration)| [span.start, span.len(), duration]);
        words.extend(headers.map(|word| word as u64));
        words.extend(labels.iter().map(|&label| label as u64));
        Ok(Lattice { transcripts, table: upload(job, &words)?, log_probs })
    }

    /// A block for each sample, and where it can be a thread for each state.
    fn grid(&self) -> Grid {
        Grid::blocks(self.log_probs.size(1), self.transcripts.most_states().next_multiple_of(32).min(512))
    }
}

impl Argument for Lattice<'_> {
    fn append(&self, words: &mut Words) {
        [self.table.operand(), self.log_probs].append(words);
        self.log_probs.around(1).append(words);
        [self.transcripts.most_states(), self.transcripts.blank].append(words);
    }
}

impl Twin for Ctc {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [losses, alphas] = job.outputs();
        let lattice = Lattice::new(job, &self.0, job.input(0))?;
        job.kernel(&CTC, "find_alphas", &[&losses.dtype()])?.launch(lattice.grid(), &[&lattice, &losses, &alphas])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for CtcBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [grads, log_probs, losses, alphas] = [0, 1, 2, 3].map(|k| job.input(k));
        let [output] = job.outputs();
        let [times, batch, classes] = output.around(1);
        let dtype = output.dtype();
        let lattice = Lattice::new(job, &self.transcripts, log_probs)?;
        let betas = job.temporary(dtype, alphas.sizes())?;
        job.kernel(&CTC, "find_betas", &[&dtype])?.launch(lattice.grid(), &[&lattice, &betas])?;

        job.clear(output)?;
        let count = job.kernel(&CTC, "count_visits", &[&dtype])?;
        count.launch(Grid::threads(times * batch), &[&lattice, &losses, &alphas, &betas, &output])?;

        let finish = job.kernel(&CTC, "finish_gradient", &[&dtype])?;
        let sizes = [classes, batch].map(|size| Divisor(size as i64));
        let grid = Grid::threads(output.numel());
        finish.launch(grid, &[&lattice, &sizes, &self.zero_infinity, &losses, &grads, &output])?;
        Ok(Outcome::Launched)
    }
}
