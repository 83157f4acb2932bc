//! Fourier transforms, by handing cuFFT contiguous lines. Without that library the host does the work.

use tenon_core::Result;
use tenon_fft::Fourier;

use crate::Operand;
use crate::job::{Job, Outcome, Temporary, Twin};
use crate::libraries::cufft::{self, Cufft, Transform};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Divisor, THREADS};

static FOURIER: Source = source!("fourier.cu", AXES, THREADS);

impl Twin for Fourier {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        match job.outputs[0].numel() {
            0 => Ok(Outcome::Launched),
            _ => cufft::with(job, |cufft| transform(self, cufft, job)),
        }
    }
}

fn transform(fourier: &Fourier, cufft: &mut Cufft, job: &Job<'_>) -> Result<Outcome> {
    let input = job.input(0);
    let [output] = job.outputs();
    let [outer, from, inner] = input.around(fourier.axis);
    let to = output.size(fourier.axis);
    let transform = Transform { from: input.dtype(), to: output.dtype(), length: from.max(to), lines: outer * inner };
    let found = transform.lengths()[1];
    let to_real = !output.dtype().is_complex();
    // Even reals must be aligned as whole complex numbers are.
    let alignment = input.dtype().size().max(output.dtype().size()) as u64;
    let suits = |operand: Operand<'_>| inner == 1 && operand.address().is_multiple_of(alignment);
    let staged =
        |operand: Operand<'_>, length: usize| job.temporary(operand.dtype(), &[(transform.lines * length) as i64]);
    let [from_divisor, to_divisor, inner_divisor] = [from, to, inner].map(|size| Divisor(size as i64));

    // A transform to reals overwrites its input.
    let source = (!suits(input) || to_real).then(|| staged(input, from)).transpose()?;
    if let Some(source) = &source {
        let real_length = if to_real { to } else { 0 };
        job.kernel(&FOURIER, "gather_lines", &[&input.dtype()])?.launch(
            Grid::threads(input.numel()),
            &[source, &input, &input.numel(), &from_divisor, &inner_divisor, &real_length],
        )?;
    }
    let sink = (!suits(output) || found != to || fourier.scale != 1.0).then(|| staged(output, found)).transpose()?;
    let ends = [source.as_ref().map_or(input, Temporary::operand), sink.as_ref().map_or(output, Temporary::operand)];
    let outcome = cufft.execute(job, transform, fourier.forward, ends)?;
    if let (Some(sink), Outcome::Launched) = (&sink, outcome) {
        job.kernel(&FOURIER, "scatter_lines", &[&output.dtype()])?.launch(
            Grid::threads(output.numel()),
            &[&output, sink, &output.numel(), &to_divisor, &inner_divisor, &found, &fourier.scale],
        )?;
    }
    Ok(outcome)
}
