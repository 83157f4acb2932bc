"""Image classifiers with their real weights."""

import torch

from .. import resnet
from ..contest import Contest, case
from ..program import program


def resnet18() -> Contest:
    weights, image = resnet.load(), torch.randn(1, 3, 224, 224)
    return program(lambda: resnet.logits(weights, image))


case("whole models", "resnet18", resnet18)
