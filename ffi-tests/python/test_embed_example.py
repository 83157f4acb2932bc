"""examples/embed.c beside the same model and tokenizer from the transformers library."""

import subprocess
from pathlib import Path

import pytest
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

QUERY = "How do I bake bread?"
SENTENCES = [
    "The stock market fell 3.5% on Tuesday.",
    "Knead the dough, let it rise, and put it in a hot oven.",
    "Crème brûlée isn’t Łódź’s SPECIALITY — 中文 ☃ x\u00ady",
    "",
]


@pytest.fixture(scope="module")
def folder():
    files = ["model.safetensors", "vocab.txt", "config.json", "tokenizer*.json"]
    return Path(snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files))


@pytest.fixture(scope="module")
def embed(example):
    program = example("embed.c", "minilm.c", "wordpiece.c")
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, text=True)


def test_the_embeddings_and_the_ranking_are_pytorchs(embed, folder, tmp_path):
    outcome = embed("-o", tmp_path / "out.safetensors", folder, QUERY, *SENTENCES)
    assert outcome.returncode == 0, outcome.stderr

    batch = AutoTokenizer.from_pretrained(folder)([QUERY, *SENTENCES], padding=True, return_tensors="pt")
    with torch.inference_mode():
        tokens = AutoModel.from_pretrained(folder)(**batch).last_hidden_state
    expected = torch.nn.functional.normalize((tokens * batch.attention_mask[..., None]).sum(1))
    torch.testing.assert_close(load_file(tmp_path / "out.safetensors")["embeddings"], expected, rtol=0, atol=1e-4)
    ranking = (expected[1:] @ expected[0]).argsort(descending=True)
    assert [line[8:] for line in outcome.stdout.splitlines()] == [SENTENCES[index] for index in ranking]
    assert ranking[0] == 1


def test_a_folder_without_a_vocabulary_is_reported(embed, folder, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(folder / "model.safetensors")
    outcome = embed(tmp_path, QUERY, QUERY)
    assert outcome.returncode == 1 and "vocab.txt: cannot read" in outcome.stderr


def test_the_tokenizer_agrees_with_the_original(compile_c, folder):
    root = Path(__file__).parents[2]
    program = compile_c(root / "ffi-tests/python/print_tokens.c", root / "examples/wordpiece.c")
    characters = [*range(1, 0x180), *range(0x2000, 0x2028), *range(0x2030, 0x2044), 0x301, 0x3002, 0x4E2D, 0x1F600]
    texts = [f"A{chr(code)}b {chr(code)}" for code in characters] + ["unaffable " * 200, "x" * 100, "x" * 101]
    lines = subprocess.check_output([program, folder / "vocab.txt", *texts, b"a\xe4\xb8 \xffb"], text=True)
    expected = AutoTokenizer.from_pretrained(folder)([*texts, "a b"], truncation=True, max_length=256).input_ids
    assert [list(map(int, line.split())) for line in lines.splitlines()] == expected
