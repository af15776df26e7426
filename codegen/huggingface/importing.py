"""From a model's folder to its spec and its weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from codegen.diagnostics import Diagnostic, SpecError, quoted_list
from codegen.huggingface.families import FAMILIES, Family
from codegen.huggingface.settings import Settings
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.network import load_bytes
from codegen.pycode.templating import template
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.spec.shipped import PREFIX
from codegen.weights.foreign import has_tensors, read_tensors
from codegen.weights.json_files import JsonFile
from codegen.weights.map_files import read_map
from codegen.weights.mapping import Incoming, Tensor

HUB = "hf:"
# What all models may have, and what says nothing of the function of a call.
_HARMLESS = """torch_dtype dtype transformers_version transformers.js_config use_cache
    initializer_range gradient_checkpointing task_specific_params output_past return_dict
    output_attentions output_hidden_states is_encoder_decoder is_decoder id2label label2id
    problem_type bos_token_id pad_token_id decoder_start_token_id forced_decoder_ids
    max_length chunk_size_feed_forward"""
# Any family may take these in place of its own settings, so they must agree with those.
_ALIASES = {
    "hidden_size": "model",
    "num_attention_heads": "heads",
    "num_key_value_heads": "heads",
    "num_hidden_layers": "layers",
    "head_dim": "head_dim",
    "max_position_embeddings": "max_length",
}


@dataclass(frozen=True)
class ImportedModel:
    text: str
    weights: Incoming | None
    warnings: list[Diagnostic]


def import_model(source: str, with_weights: bool) -> ImportedModel:
    """`source` is a folder, or `hf:NAME`."""
    folder = _download(source, ["config.json", "generation_config.json"])
    # As in `transformers`, the model's settings serve where there are no others.
    config = generation = Settings(JsonFile(folder / "config.json"))
    if (file := folder / "generation_config.json").exists():
        generation = Settings(JsonFile(file))
    name, family = _family_of(config)
    values = family.read(config, generation)
    aliases = _ALIASES.keys() & config.unknown()
    config.require(**{key: values.get(_ALIASES[key]) for key in sorted(aliases)})

    if with_weights:  # only now, since they may take long to come
        folder = _download(source, ["model.safetensors*", "model-*.safetensors"])
    tensors = read_tensors(folder) if with_weights or has_tensors(folder) else {}
    if values.get("is_tied"):
        values["is_tied"] = _are_equal(tensors, family.head, family.embedding)
    frame = template("huggingface", f"{family.template}.yaml.jinja")
    text = frame.render(values, architecture=family.architecture, family=name)
    graph = _graph_of(text, source)
    weights = None
    if with_weights:
        shapes = {
            path: x.shape for path, (x, _) in parameters(reach(graph.roots)).items()
        }
        weights = Incoming(read_map(PREFIX + name), tensors, shapes, source)
    warnings = [
        Diagnostic(
            config.position(key),
            f"netgen does not know the setting `{key}`, and passes over it",
            severity="warning",
        )
        for key in config.unknown()
    ]
    return ImportedModel(text, weights, warnings)


def _graph_of(text: str, source: str) -> Graph:
    """Settings that are fine one by one may not fit together, which the spec shows."""
    try:
        return load_bytes(text.encode(), f"<the spec for {source}>", Path())._graph
    except SpecError as error:
        hint = f"the values come from the config.json of {source}"
        raise SpecError(replace(x, hint=hint) for x in error.diagnostics) from None


def _family_of(config: Settings) -> tuple[str, Family]:
    config.pass_over(f"model_type {_HARMLESS}")
    name = config.values.get("model_type")
    if not isinstance(name, str) or name not in FAMILIES:
        hint = f"it imports {quoted_list(FAMILIES)}"
        raise config.error("model_type", "netgen does not know that family", hint)
    family = FAMILIES[name]
    wanted = [family.architecture]
    config.get("architectures", wanted, lambda x: x in (wanted, []), f"`{wanted[0]}`")
    config.require(auto_map=None, quantization_config=None, pruned_heads=None)
    config.require(add_cross_attention=False, tie_encoder_decoder=False, is_causal=True)
    return name, family


def _are_equal(tensors: Mapping[str, Tensor], head: str, embedding: str) -> bool:
    """`transformers` ties no weights that a file has with different values."""
    if head not in tensors or embedding not in tensors:
        return True
    return np.array_equal(tensors[head].read(), tensors[embedding].read())


def _download(source: str, patterns: list[str]) -> Path:
    if not source.startswith(HUB):
        return Path(source)
    require("huggingface_hub", f"`{HUB}`")
    from huggingface_hub import snapshot_download

    name, _, revision = source.removeprefix(HUB).partition("@")
    try:
        return Path(
            snapshot_download(name, revision=revision or None, allow_patterns=patterns)
        )
    except Exception as error:  # those of its HTTP library have no class in common
        reason = str(error).strip().partition("\n")[0]
        raise RunError(f"cannot download {name}: {reason}") from error
