"""ResNet-18 in PyTorch, operator for operator as timm runs it."""

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

Weights = dict[str, torch.Tensor]


def download() -> str:
    return hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")


def load() -> Weights:
    return {name: tensor.clone() for name, tensor in load_file(download()).items()}


def logits(weights: Weights, image: torch.Tensor) -> torch.Tensor:
    def normalized(x: torch.Tensor, convolution: str, norm: str, stride: int) -> torch.Tensor:
        kernel = weights[f"{convolution}.weight"]
        parts = [weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *parts)  # type: ignore[arg-type]

    x = F.max_pool2d(normalized(image, "conv1", "bn1", 2).relu_(), 3, 2, 1)
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = normalized(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).relu_()
        y = normalized(y, f"{block}.conv2", f"{block}.bn2", 1)
        x = y.add_(normalized(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x).relu_()
    return F.linear(F.adaptive_avg_pool2d(x, 1).flatten(1), weights["fc.weight"], weights["fc.bias"])
