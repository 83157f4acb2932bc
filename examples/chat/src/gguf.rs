//! A model in one GGUF file, whose metadata has its sizes, its vocabulary and its chat template.

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use serde_json::{Value, json};
use tenon::io::TensorMap;

use crate::Result;
use crate::conversation::Dialect;
use crate::llama::{self, Config, Llama, Names, Weights};

const NAMES: Names = Names {
    embedding: "token_embd",
    final_norm: "output_norm",
    output: "output",
    layer: "blk",
    norms: ["attn_norm", "ffn_norm"],
    attention: ["attn_q", "attn_k", "attn_v", "attn_output"],
    feed_forward: ["ffn_gate", "ffn_up", "ffn_down"],
};

/// Two of the kinds of token, which are matched whole wherever they appear.
const CONTROL: u8 = 3;
const USER_DEFINED: u8 = 4;

struct Metadata<'a>(HashMap<&'a str, &'a str>);

impl<'a> Metadata<'a> {
    fn of(map: &'a TensorMap) -> Self {
        Metadata(map.metadata().collect())
    }

    fn text(&self, key: &str) -> Result<&'a str> {
        Ok(self.0.get(key).ok_or_else(|| format!("the file has no {key}"))?)
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        Ok(self.text(key)?.parse().map_err(|_| format!("{key} is not such a number as it should be"))?)
    }
}

pub fn open(path: &Path) -> Result<(Llama, Dialect)> {
    // SAFETY: nothing is expected to write to a model's file while it runs.
    let map = unsafe { tenon::io::load_mapped(path) }?;
    let metadata = Metadata::of(&map);
    let mut weights = Weights::new(&map)?;
    let config = config(&metadata, &mut weights)?;
    Ok((Llama::new(config, weights, &NAMES)?, dialect(&metadata)?))
}

fn config(metadata: &Metadata<'_>, weights: &mut Weights) -> Result<Config> {
    let kind = metadata.text("general.architecture")?;
    if !matches!(kind, "llama" | "qwen2") {
        return Err(format!("a {kind:?} is not of the Llama family").into());
    }
    let number = |key: &str| metadata.number::<f64>(&format!("{kind}.{key}"));
    let heads = number("attention.head_count")?;
    let depth = number("rope.dimension_count").unwrap_or(number("embedding_length")? / heads);
    let mut frequencies = llama::frequencies(number("rope.freq_base").unwrap_or(1e4), depth as i64);
    let divisors = match (weights.optional("rope_freqs.weight")?, metadata.text(&format!("{kind}.rope.scaling.type"))) {
        (Some(divisors), _) => divisors.to_vec()?,
        (None, Err(_) | Ok("none")) => Vec::new(),
        (None, Ok("linear")) => vec![number("rope.scaling.factor")?; frequencies.len()],
        (None, Ok(other)) => return Err(format!("this example has no rotary scaling called {other:?}").into()),
    };
    frequencies.iter_mut().zip(divisors).for_each(|(frequency, divisor)| *frequency /= divisor);
    Ok(Config {
        layers: number("block_count")? as usize,
        heads: heads as i64,
        key_heads: number("attention.head_count_kv").unwrap_or(heads) as i64,
        epsilon: number("attention.layer_norm_rms_epsilon")?,
        context: number("context_length")? as usize,
        frequencies,
        rotates_neighbours: kind == "llama",
    })
}

fn dialect(metadata: &Metadata<'_>) -> Result<Dialect> {
    let tokens: Vec<String> = serde_json::from_str(metadata.text("tokenizer.ggml.tokens")?)?;
    let id = |role: &str| metadata.number::<u32>(&format!("tokenizer.ggml.{role}_token_id")).ok();
    let token = |role: &str| id(role).and_then(|id| tokens.get(id as usize)).cloned().unwrap_or_default();
    let description = tokenizer(metadata, &tokens)?.to_string();
    Ok(Dialect {
        tokenizer: tokenizers::from_str(&description)?,
        template: metadata.text("tokenizer.chat_template").ok().map(str::to_owned),
        first_token: token("bos"),
        last_token: token("eos"),
        stops: ["eos", "eot", "eom"].into_iter().filter_map(id).collect(),
    })
}

/// What tokenizer.json would hold.
fn tokenizer(metadata: &Metadata<'_>, tokens: &[String]) -> Result<Value> {
    let kinds: Vec<u8> = serde_json::from_str(metadata.text("tokenizer.ggml.token_type")?)?;
    let added = tokens.iter().zip(kinds).enumerate().filter(|(_, (_, kind))| matches!(*kind, CONTROL | USER_DEFINED));
    let added = added.map(|(id, (token, kind))| {
        json!({
            "id": id, "content": token, "special": kind == CONTROL,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let mut description = match metadata.text("tokenizer.ggml.model")? {
        "gpt2" => over_bytes(metadata)?,
        "llama" => sentence_piece(metadata, tokens)?,
        other => return Err(format!("this example has no tokenizer called {other:?}").into()),
    };
    description["version"] = json!("1.0");
    description["added_tokens"] = added.collect();
    description["model"]["type"] = json!("BPE");
    description["model"]["vocab"] = tokens.iter().cloned().zip(0u32..).collect();
    Ok(description)
}

fn over_bytes(metadata: &Metadata<'_>) -> Result<Value> {
    let bytes = |splits: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": splits});
    let words_with = |digits: &str| {
        let pattern = format!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        );
        json!([{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false}, bytes(false)])
    };
    let kind = metadata.text("tokenizer.ggml.pre").unwrap_or("gpt-2");
    let steps = match kind {
        "gpt-2" => json!([bytes(true)]),
        "smollm" => json!([{"type": "Digits", "individual_digits": true}, bytes(true)]),
        "llama-bpe" => words_with(r"\p{N}{1,3}"),
        "qwen2" => words_with(r"\p{N}"),
        other => return Err(format!("this example cannot split text as {other:?} does").into()),
    };
    let merges: Value = serde_json::from_str(metadata.text("tokenizer.ggml.merges")?)?;
    Ok(json!({
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": bytes(true),
        "model": {"merges": merges, "ignore_merges": kind == "llama-bpe"},
    }))
}

/// It has no list of merges: any two tokens that make a third may merge, the best-scored first.
fn sentence_piece(metadata: &Metadata<'_>, tokens: &[String]) -> Result<Value> {
    let scores: Vec<f32> = serde_json::from_str(metadata.text("tokenizer.ggml.scores")?)?;
    let known: std::collections::HashSet<&str> = tokens.iter().map(String::as_str).collect();
    let mut by_score = Vec::from_iter(tokens.iter().zip(scores));
    by_score.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let splits = by_score.iter().flat_map(|(token, _)| token.char_indices().skip(1).map(|(at, _)| token.split_at(at)));
    let merges = Vec::from_iter(splits.filter(|(left, right)| known.contains(left) && known.contains(right)));
    let has_prefix = metadata.text("tokenizer.ggml.add_space_prefix").ok() != Some("false");
    let scheme = if has_prefix { "always" } else { "never" };
    Ok(json!({
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": u8::from(has_prefix), "stop": 0},
        ]},
        "model": {"merges": merges, "byte_fallback": true},
    }))
}
