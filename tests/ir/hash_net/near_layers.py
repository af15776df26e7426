"""One layer of any class with random options, and the layers that are one edit away."""

import functools

import yaml

from codegen import SpecError
from codegen.layers import CLASSES, kinds
from codegen.layers.initializers import INITIALIZER
from codegen.layers.structure import COMMON_OPTIONS
from tests.helpers.models import load_text
from tests.ir.hash_net.observing import HEAD, NOISE

DOUBLING = "tests.targets.modes.layer_forms:doubling"
NUMBERS = [2, 2.0, 0, 0.0, -0.0, "-1 * 0.0", 2**24, 2.0**24, 2**24 + 1, 2.0**24 + 1]
OPERANDS = ["x", "y", "v", "n", "square", "labels", "x > 0", "copy(x)", *NUMBERS]
_DIMS = ["f", "g", 4, 2, "2 * 2", "time", "other", "dim_of(x)", "one"]
_AXES = ["time", "other", "f", "g", 4, "one"]
_TENSORS = [
    "x",
    "y",
    "labels",
    "labels % 2",
    "n",
    "n > 2",
    "n > 2.0",
    "length(x)",
    1,
    1.0,
    "flag",
]
_BY_KIND = {
    kinds.Boolean: [True, False],
    kinds.Integer: [0, 1, 2, 2.0, -1, 3, 4, 8],
    kinds.Real: [0, -0.0, 0.25, "1 / 4", 1, 2, 2.0],
    kinds.NewDim: _DIMS,
    kinds.Axis: _AXES,
    kinds.Padding: ["valid", "same", "causal", [0, 0], [1, 0], [0, 1], [1, 1]],
    type(INITIALIZER): ["zeros", 0, "ones", 1, "normal", "glorot_uniform", "he_normal"],
}
_BY_NAME = {
    "mask": ["key <= query", "true", "n > 2", "n > 2.0", "labels > 0"],
    "value": [0, 0.0, -0.0, 1, 1.0, True, [1, 2], [1.0, 2.0]],
    "shape": [[], ["f"], [4], ["g"], ["f", "g"], ["g", "f"], ["batch", "time", "g"]],
    "dims": [[2, -1], [-1, 2], [2, 2], [1, 3], [1, -1]],
    "function": [NOISE, "tensorflow:identity"],
    "kwargs": [{"k": k} for k in (0, 0.0, -0.0, False, "f", 4, "'4'", [4], ["f"])],
    "version": [1, "1.0"],
    "paths": ["owner", "owner.weight", ["owner.weight", "owner.bias"]],
    "inputs": [["data"], ["data", "more"]],
    "end": ["step_index() > 0", "step_index() > 0.0", "step_index() > 1"],
    "cond": ["n > 2", "n > 2.0", "n > 16777216", "n > 16777216.0", "flag", "not flag"],
    "expr": ["n > 16777216", "n > 16777216.0", "x * 0", "x * -0.0", "x * 0.0"],
    "module": [DOUBLING, "tensorflow:Module"],
    "table": [
        "constant(1, shape=[8, 2])",
        "constant(1.0, shape=[8, 2])",
        "range(8) * 0",
    ],
    "label": ["rec_unstack(labels)", "rec_unstack(labels) % 2", "n * 0"],
    "candidates": ["rec_unstack(x)", "-rec_unstack(x)"],
    "search_outputs": [[], ["output"]],
    "fft_size": [2, 3, 6, 7],
    "sample_rate": [16000, 16000.0, 8000],
    "max_frequency": [8000, 8000.0, 4000],
    # The options of every layer.
    "freeze": [[], "0", 0, "0..0", "0..1", "*", "output"],
    "lora": [
        {"rank": 2},
        {"rank": 2, "alpha": 2.0},
        {"rank": 2, "paths": "*"},
        {"rank": 1},
    ],
    "from": OPERANDS,
    "repeat": [1, 2],
    "weights_of": ["owner"],
    "checkpoint_name": ["layer", "old"],
    "initial": [0, 0.0, -0.0, 1, 1.0],
}
_BRANCH = {"output": "dropout(v, rate=0.5)"}
_LOOP = {"network": {"output": "dropout(prev:output + v, rate=0.5)"}}
_STEP = "rec_unstack(x)"
_LATTICE = "expand(x, dim=time + 1)"
# What a class needs beside `from: x`. Several, where no single edit leads to an option.
_STARTS = {
    **{name: [{"out_dim": "f"}] for name in ("gru", "rnn")},
    **{name: [{"from": ["x > 0", "x > 1"]}] for name in ("logical_and", "logical_or")},
    **{
        name: [{"from": "x > 0"}]
        for name in ("logical_not", "reduce_any", "reduce_all")
    },
    **{name: [{"out_dim": "f", "size": 2}] for name in ("conv", "transposed_conv")},
    **{name: [{"dim": "g"}] for name in ("expand", "size", "range")},
    **{name: [{"target": "labels"}] for name in ("cross_entropy", "ctc")},
    **{
        name: [{"from": "square", "axes": ["f", "g"]}]
        for name in ("transpose", "merge_dims")
    },
    "lstm": [
        {"out_dim": "f"},
        {"out_dim": 2, "hidden_norm": True, "hidden_zoneout": 0.5},
    ],
    "self_attention": [
        {
            "heads": 2,
            "position": position,
            "bias": position != "rotary",
            "key_bias": True,
        }
        for position in ("none", "clipped", "rotary", "learned")
    ]
    + [
        {
            "heads": 2,
            "position": "buckets",
            "table": _BY_NAME["table"][0],
            "qk_norm": "rms_norm",
        }
    ],
    "cross_attention": [
        {"heads": 2, "memory": "y", "qk_norm": x} for x in ("none", "layer_norm")
    ],
    "stft": [{"size": 2, "stride": 1}],
    "mel_filterbank": [{"out_dim": 2}],
    "python_module": [{"module": DOUBLING}],
    "history": [{"from": _STEP}],
    "linear": [{"out_dim": "f"}, {"out_dim": "f", "repeat": 2}],
    "embedding": [{"from": "labels", "out_dim": "f"}],
    "dropout": [{"rate": 0.5}],
    "pool": [{"mode": "max", "size": 2}],
    "group_norm": [{"groups": 2}],
    "positional_embedding": [{"max_length": 8}],
    "where": [{"from": ["x > 0", "x", 2]}],
    "gather": [{"position": "labels"}],
    "cast": [{"from": 2**24 + 1, "dtype": "int32"}, {"from": "labels", "sparse": "g"}],
    "one_hot": [{"from": "labels"}],
    "isin": [{"from": "labels", "values": [1, 2]}],
    "squeeze": [{"from": "expand(x, dim=one)"}],
    "split_dims": [{"dims": [2, 2]}],
    "split": [{"index": 0, "parts": 2}, {"index": 1, "dims": [2, 2]}],
    "pad": [{"padding": 1}],
    "window": [{"size": 2}],
    "resize": [{"to": "other"}],
    "constant": [{"value": 0}],
    "variable": [{"shape": ["f", "g"]}],
    "python": [{"from": ["x", 2], "function": NOISE}],
    "mse": [{"target": "x"}],
    "transducer": [{"from": _LATTICE, "target": "labels"}],
    "eval": [{"expr": "n > 16777216"}],
    "subnetwork": [{"network": {"output": "tanh(data)"}}],
    "rec": [_LOOP | {"axis": "time"}, _LOOP | {"end": "flag", "max_steps": 2}],
    "if": [{"cond": "n > 2", "then": _BRANCH}],
    "if_else": [{"cond": "n > 2", "then": _BRANCH, "else": _BRANCH}],
    "cond": [{"cond": "flag", "then": _BRANCH, "else": _BRANCH}],
    "choice": [
        {"from": _STEP, "target": "labels", "end_label": 0, "max_steps": 3},
        {"target": "labels", "topology": "ctc"},
        {"target": "labels", "topology": "transducer", "max_labels_per_frame": 1},
    ],
    "ctc_prefix_score": [
        {"label": "rec_unstack(labels)", "end_label": 0} | candidates
        for candidates in ({}, {"candidates": _STEP, "top": 1})
    ],
    "best_hypothesis": [{"from": "first", "target": "labels"}],
}
_ONLY_IN_LOOPS = ("rec_unstack", "step_index", "choice", "history", "ctc_prefix_score")
_FIRST_PASS = {
    "class": "rec",
    "axis": "time",
    "network": {"output": {"class": "choice", "from": _STEP, "target": "labels"}},
}


def options_of(name):
    return {**COMMON_OPTIONS, **CLASSES[name].options}


def values_of(name, option):
    kind = options_of(name)[option].kind
    is_a_number = isinstance(kind, kinds.Real) and option != "max_frequency"
    if option in _BY_NAME and not is_a_number:
        return _BY_NAME[option]
    return _TENSORS if kind is kinds.TENSOR else _values_of_kind(kind)


def _values_of_kind(kind):
    if isinstance(kind, kinds.ListOf):
        items = _values_of_kind(kind.item)
        return [*items, [], items[:1], items[1:3], items[2:4], items[3:1:-1]]
    if isinstance(kind, kinds.Keyword):
        return list(kind.keywords)[-8:]
    return next(values for cls, values in _BY_KIND.items() if isinstance(kind, cls))


def starts(name):
    arity = CLASSES[name].arity
    plain = {0: {}, 2: {"from": ["n", 2**24] if CLASSES[name].fold else ["x", "x"]}}
    first = {"class": name} | plain.get(arity, {"from": "x"})
    return [first | start for start in _STARTS.get(name, [{}])]


def edits(layer, option):
    """The layers that differ from this one in one option, or in one operand."""
    values, given = values_of(layer["class"], option), layer.get(option)
    if option == "from" and isinstance(given, list):
        values = [
            [*given[:place], value, *given[place + 1 :]]
            for place in range(len(given))
            for value in values
        ]
    without = {key: value for key, value in layer.items() if key != option}
    return [without, *(without | {option: value} for value in values)]


def spec_of(layer, owner, in_loop=False):
    """A spec around the layer. `owner` is another of its class, for `weights_of`."""
    op, network = CLASSES[layer["class"]], {"owner": owner, "layer": layer}
    sections = {"network": network, "outputs": ["layer"]}
    if op.name == "best_hypothesis":
        network["first"] = _FIRST_PASS
    if op.family == "losses":
        network = {"owner": {"class": "linear", "from": "x", "out_dim": 2}}
        sections = {"network": network, "outputs": ["owner"], "losses": {"l": layer}}
    elif in_loop or op.name in _ONLY_IN_LOOPS:
        inside = {"layer": layer, "before": "prev:layer"}
        if op.name == "history":  # its dim cannot leave the loop
            inside |= {"steps": layer, "layer": "reduce_sum(steps, axis=loop.so_far)"}
        if op.name not in _ONLY_IN_LOOPS:
            inside |= {"owner": owner, "x": "rec_unstack(base:x)"}
        network = {"loop": {"class": "rec", "axis": "time", "network": inside}}
        outputs = {"layer": "loop.layer", "before": "loop.before"}
        sections = {"network": network, "outputs": outputs}
    return _HEAD + yaml.dump(sections, Dumper=_Dumper, default_flow_style=None)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    def ignore_aliases(self, data):
        return True


_HEAD = yaml.safe_dump(HEAD, default_flow_style=None)


@functools.lru_cache(4096)
def hash_of(spec):
    """None for a spec with a mistake."""
    try:
        return load_text(spec).hash
    except SpecError:
        return None


def neighbourhood(name, rng, breadth):
    """Specs around a random layer of a class, by hash. `breadth` options are varied."""
    layer = owner = rng.choice(starts(name))
    in_loop = rng.random() < 0.25 and bool(hash_of(spec_of(layer, owner, True)))
    own = ["from", *CLASSES[name].options]
    for option in rng.choices(
        own * 3 + list(COMMON_OPTIONS), k=rng.randrange(len(own) + 2)
    ):
        edited = rng.choice(edits(layer, option))
        if hash_of(spec_of(edited, owner, in_loop)):
            layer = edited
    by_hash = {}
    varied = rng.sample(own, min(breadth, len(own)))
    for option in (*varied, rng.choice(list(COMMON_OPTIONS))):
        for edited in edits(layer, option):
            spec = spec_of(edited, owner, in_loop)
            by_hash.setdefault(hash_of(spec), {})[spec] = None
    return [list(specs) for digest, specs in by_hash.items() if digest]
