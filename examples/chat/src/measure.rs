//! How fast a model runs, and how well it predicts a text.

use std::time::Instant;

use tenon::Tensor;
use tenon::ops::LossReduction;

use crate::Result;
use crate::llama::{Cache, Llama};

const PROMPT: usize = 512;
const GENERATED: usize = 128;
const ROUNDS: usize = 3;
const WINDOW: usize = 512;

/// Each figure is the median of some rounds, after one that brings the file into memory.
pub fn speed(model: &Llama) -> Result<()> {
    let tokens = Vec::from_iter((0..PROMPT as u32).map(|index| index * 7919 % model.vocabulary_size() as u32));
    let rate = |count: usize, at_a_time: usize| -> Result<f64> {
        let mut cache = Cache::default();
        let start = Instant::now();
        tokens[..count].chunks(at_a_time).try_for_each(|some| model.next(some, &mut cache).map(drop))?;
        Ok(count as f64 / start.elapsed().as_secs_f64())
    };
    let median = |count: usize, at_a_time: usize| -> Result<f64> {
        let mut rates = (0..ROUNDS).map(|_| rate(count, at_a_time)).collect::<Result<Vec<_>>>()?;
        rates.sort_by(f64::total_cmp);
        Ok(rates[ROUNDS / 2])
    };
    rate(1, 1)?;
    println!("prompt {:.1} tokens/s, generation {:.1} tokens/s", median(PROMPT, PROMPT)?, median(GENERATED, 1)?);
    Ok(())
}

/// Each token but a window's first is predicted from those before it in its window.
pub fn perplexity(model: &Llama, tokens: &[u32]) -> Result<()> {
    let (mut surprise, mut count) = (0.0, 0);
    for window in tokens.chunks(WINDOW).filter(|window| window.len() > 1) {
        let logits = model.logits(&model.states(&window[..window.len() - 1], &mut Cache::default())?)?;
        let next = Vec::from_iter(window[1..].iter().map(|&token| i64::from(token)));
        let targets = Tensor::from_slice(&next, &[next.len() as i64])?;
        surprise += logits.cross_entropy_loss_with(&targets, None, LossReduction::Sum, -1, 0.0)?.item()?.to::<f64>();
        count += next.len();
    }
    if count == 0 {
        return Err("the text has fewer than two tokens".into());
    }
    println!("perplexity {:.4} over {count} tokens", (surprise / count as f64).exp());
    Ok(())
}
