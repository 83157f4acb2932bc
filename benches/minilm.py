"""all-MiniLM-L6-v2 in PyTorch, operator for operator as examples/embed.c runs it."""

from pathlib import Path

import torch
import torch.nn.functional as F
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

Weights = dict[str, torch.Tensor]

LAYERS, HEADS, WIDTH = 6, 12, 384


def download() -> Path:
    files = ["model.safetensors", "vocab.txt", "config.json", "tokenizer*.json"]
    return Path(snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files))


def load() -> Weights:
    return {name: tensor.clone() for name, tensor in load_file(download() / "model.safetensors").items()}


def embeddings(weights: Weights, ids: torch.Tensor, is_token: torch.Tensor) -> torch.Tensor:
    """A unit vector for each row of `ids`, which is padded where `is_token` is false."""
    sentences, length = ids.shape

    def linear(x: torch.Tensor, name: str) -> torch.Tensor:
        return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def normalized(x: torch.Tensor, name: str) -> torch.Tensor:
        return F.layer_norm(x, [WIDTH], weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"], 1e-12)

    def heads(x: torch.Tensor, name: str) -> torch.Tensor:
        return linear(x, name).view(sentences, length, HEADS, -1).transpose(1, 2)

    x = F.embedding(ids, weights["embeddings.word_embeddings.weight"])
    x.add_(weights["embeddings.token_type_embeddings.weight"].select(0, 0))
    x.add_(weights["embeddings.position_embeddings.weight"].narrow(0, 0, length))
    x, mask = normalized(x, "embeddings"), is_token.view(sentences, 1, 1, length)
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        query, key, value = (heads(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        context = F.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
        x = normalized(linear(context, f"{layer}.attention.output.dense").add_(x), f"{layer}.attention.output")
        hidden = F.gelu(linear(x, f"{layer}.intermediate.dense"))
        x = normalized(linear(hidden, f"{layer}.output.dense").add_(x), f"{layer}.output")
    total = x.mul_(is_token.unsqueeze(2)).sum([1])
    return total.div_(torch.linalg.vector_norm(total, 2, [1], True))
