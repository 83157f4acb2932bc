//! Decoding, and products that decode each weight as they load it. The other factor is never rounded.

use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;
use tenon_core::{DType, Encoding, Result};
use tenon_narrow::{Along, Decode, EncodedMatmul};

use super::tiling::{Dense, MATRICES, Matrices, PROBLEM, Problem, packed};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};

static ENCODED: Source = source!("encoded.cu", MATRICES, PROBLEM);

/// A kernel is known by the addresses of its parameters' names, so each is made once.
fn name_in_source(prefix: &'static str, encoding: Encoding) -> &'static str {
    static NAMES: Lazy<FxHashMap<(&str, Encoding), String>> = Lazy::new(|| {
        let named =
            |prefix| Encoding::ALL.iter().map(move |&encoding| ((prefix, encoding), format!("{prefix}{encoding:?}")));
        ["Of", "Sums", "Results"].into_iter().flat_map(named).collect()
    });
    &NAMES[&(prefix, encoding)]
}

impl Twin for Decode {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [floats] = job.outputs();
        if floats.numel() > 0 {
            let kernel = job.kernel(&ENCODED, "decode", &[&name_in_source("Of", self.0)])?;
            kernel.launch(Grid::threads(floats.numel()), &[&floats, &job.input(0), &floats.numel()])?;
        }
        Ok(Outcome::Launched)
    }
}

impl Twin for EncodedMatmul {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([a, blocks], [bias]) = job.named();
        let [results] = job.outputs();
        let left = Matrices::by_rows(a).expect("it has no batch");
        let (rows, columns) = (results.size(0), results.size(1));
        let is_along_sums = self.along != Along::Results;
        let dense = Dense { results, bias, rows, columns };
        let problem = Problem {
            source: &ENCODED,
            name: name_in_source(if is_along_sums { "Sums" } else { "Results" }, self.encoding),
            members: packed(&[&left, &blocks, &blocks.strides()[0], &dense]),
            dtype: DType::F32,
            products: 1,
            rows,
            columns,
            depth: a.size(1),
            runs_along_steps: is_along_sums,
        };
        problem.launch(job).map(|()| Outcome::Launched)
    }
}
