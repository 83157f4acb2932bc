//! Matrix products.

use tenon_core::Result;
use tenon_cpu::matmul::BatchedMatmul;

use super::tiling::{Dense, MATRICES, Matrices, PROBLEM, Problem, packed};
use crate::job::{Job, Outcome, Twin};
use crate::libraries::cublaslt;
use crate::runtime::{Source, source};

static MATMUL: Source = source!("matmul.cu", MATRICES, PROBLEM);

/// It takes halves too, and sums them in f32.
impl Twin for BatchedMatmul {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([a, b], [bias]) = job.named();
        let [results] = job.outputs();
        if results.numel() == 0 || cublaslt::multiply(job)? == Outcome::Launched {
            return Ok(Outcome::Launched);
        }
        let (Some(left), Some(right)) = (Matrices::by_rows(a), Matrices::by_columns(b)) else {
            return Ok(Outcome::Declined);
        };
        let rank = a.sizes().len();
        let (rows, depth, columns) = (a.size(rank - 2), a.size(rank - 1), b.size(rank - 1));
        let problem = Problem {
            source: &MATMUL,
            name: "Matmul",
            members: packed(&[&left, &right, &Dense { results, bias, rows, columns }]),
            dtype: results.dtype(),
            products: results.numel() / (rows * columns),
            rows,
            columns,
            depth,
            runs_along_steps: if rows > columns { &left } else { &right }.runs_along_steps(),
        };
        problem.launch(job).map(|()| Outcome::Launched)
    }
}
