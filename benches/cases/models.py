"""Whole models with their real weights."""

from functools import partial

import torch
from transformers import AutoModelForCausalLM, AutoModelForImageClassification, logging

from .. import minilm, resnet
from ..contest import Contest, case
from ..program import program

logging.disable_progress_bar()
logging.set_verbosity_error()


def resnet18() -> Contest:
    weights, image = resnet.load(), torch.randn(1, 3, 224, 224)
    return program(lambda: resnet.logits(weights, image))


def sentence_encoder(sentences: int, length: int) -> Contest:
    weights, ids = minilm.load(), torch.randint(1000, 30000, (sentences, length))
    is_token = torch.arange(length) < torch.linspace(length, length / 2, sentences)[:, None]
    return program(lambda: minilm.embeddings(weights, ids, is_token))


def classifier(name: str) -> Contest:
    model, image = AutoModelForImageClassification.from_pretrained(name), torch.randn(1, 3, 224, 224)
    return program(lambda: model(image).logits)


def next_token() -> Contest:
    model, ids = AutoModelForCausalLM.from_pretrained("openai-community/gpt2"), torch.randint(50000, (1, 65))
    cache, last, position = model(ids[:, :-1]).past_key_values, ids[:, -1:], torch.tensor([[64]])
    return program(lambda: model(last, cache=cache, position_ids=position).logits)


model = partial(case, "whole models")
model("ResNet-18", resnet18)
model("ResNet-50", partial(classifier, "microsoft/resnet-50"))
model("all-MiniLM-L6-v2, 1 x 16 tokens", partial(sentence_encoder, 1, 16))
model("all-MiniLM-L6-v2, 8 x 64 tokens", partial(sentence_encoder, 8, 64))
model("ViT-B/16", partial(classifier, "google/vit-base-patch16-224"))
model("GPT-2, one token after 64", next_token)
