"""Cases for recurrent cells, loops, subnetworks and search."""

from tests.returnn.importer.case import LABELLED, Case, formula, layer, linear, loop


def cell(unit, source="data", class_name="rec", **options):
    return layer(class_name, source, unit=unit, n_out=4, **options)


def step(source, unit="LSTMBlock", **options):
    return cell(unit, source, "rnn_cell", **options)


def last_state(source, n_out, **options):
    return layer("get_last_hidden_state", source, n_out=n_out, **options)


def decoder(unit, encoder=None, choice=None, **options):
    """A loop over the labels, around a `readout`."""
    choosing = {
        "target": "classes",
        "beam_size": 3,
        "initial_output": 0,
        **(choice or {}),
    }
    unit = {
        "output": layer("choice", choosing.pop("source", "prob"), **choosing),
        "end": layer("compare", "output", value=0),
        "embed": linear("output", 3, with_bias=False, initial_output=0),
        "prob": layer("softmax", "readout", target="classes", loss="ce"),
        **unit,
    }
    network = {
        "_encoder": linear(n_out=6, activation="tanh"),
        **(encoder or {}),
        "output": loop(
            unit, target="classes", max_seq_len="max_len_from('base:_encoder')"
        ),
        "_best": layer("decide", "output", is_output_layer=True),
    }
    return Case(network, LABELLED, **{"inside": ("output/prob",), **options})


def additive_attention(heads=1, **softmax_options):
    return {
        "feedback": linear("prev:total", with_bias=False),
        "query": linear("s", with_bias=False),
        "summed": layer(
            "combine", ["base:_keys", "feedback", "query"], kind="add", n_out=4
        ),
        "bounded": layer("activation", "summed", activation="tanh"),
        "energy": linear("bounded", heads, with_bias=False),
        "weights": layer("softmax_over_spatial", "energy", **softmax_options),
        "total": formula(
            "source(0) + 0.5 * source(1)",
            ["prev:total", "weights"],
            out_type={"dim": heads, "shape": (None, heads)},
        ),
        "heads": layer("generic_attention", [], weights="weights", base="base:_values"),
        "context": layer("merge_dims", "heads", axes="except_batch"),
        "s": step(["prev:embed", "prev:context"]),
        "wide": linear(["s", "prev:embed", "context"]),
        "readout": layer("reduce_out", "wide", mode="max", num_pieces=2),
    }


def memory(heads=1):
    return {
        "_keys": linear("_encoder"),
        "_values": layer("split_dims", "_encoder", axis="F", dims=(heads, 6 // heads)),
    }


TRANSFORMER = {
    "x": linear("prev:output", 6, with_bias=False),
    "placed": layer("positional_encoding", "x", add_to_input=True),
    "own": layer(
        "self_attention",
        "placed",
        num_heads=2,
        total_key_dim=6,
        n_out=6,
        attention_left_only=True,
    ),
    "query": layer("split_dims", "own", axis="F", dims=(2, 3)),
    "energy": layer(
        "dot", ["base:_values", "query"], red1=-1, red2=-1, var1="T", var2="T?"
    ),
    "weights": layer("softmax_over_spatial", "energy", energy_factor=0.5),
    "dropped": layer(
        "dropout", "weights", dropout=0.1, dropout_noise_shape={"*": None}
    ),
    "heads": layer("generic_attention", [], weights="dropped", base="base:_values"),
    "readout": layer("merge_dims", "heads", axes="static"),
}
LANGUAGE_MODEL = {
    "input": linear(n_out=3),
    "lstm": step("input", unit_opts={"forget_bias": 0.0}),
    "output": linear("lstm", 5),
}
NORM_VARIANTS = [
    {},
    {"global_norm": False, "per_gate_norm": True, "cell_norm": False},
    {"global_norm": False, "global_norm_joined": True},
    {"hidden_norm": True, "cell_norm_in_output": False},
    {"global_norm": False, "with_concat": True},
]

CASES = {
    "tensorflow_cells": Case(
        {
            "output": cell("standardlstm", direction=-1),
            "basic": cell("basiclstm", unit_opts={"forget_bias": 0.5}),
            "peepholes": cell(
                "standardlstm", unit_opts={"use_peepholes": True, "cell_clip": 0.3}
            ),
            "gru": cell("gru"),
            "plain": cell("basicrnn"),
            "zoneout": cell(
                "zoneoutlstm",
                unit_opts={"zoneout_factor_cell": 0.2, "zoneout_factor_output": 0.1},
            ),
            "as_cell": step("data"),
        }
    ),
    "layer_norm_cells": Case(
        {
            f"variant{number}": cell("layernormvariantslstm", unit_opts=options)
            for number, options in enumerate(NORM_VARIANTS)
        }
    ),
    "native_cells": Case(
        {
            "output": cell("nativelstm2", direction=-1),
            "old": cell("lstmp"),
            "default": cell("lstm"),
            "block": cell("lstmblock"),
            "of_labels": cell("nativelstm2", "data:classes"),
            "_opened": cell("nativelstm2", direction=-1),
            "state": last_state("_opened", 8),
        },
        LABELLED,
    ),
    "last_states": Case(
        {
            "forward": cell("standardlstm"),
            "backward": cell("standardlstm", direction=-1),
            "output": last_state(["forward", "backward"], 16),
            "cells": last_state(["forward", "backward"], 4, key="c", combine="add"),
            "_closed": cell("standardlstm", direction=-1),
            "hidden": last_state("_closed", 4, key="h"),
            "learned": cell("standardlstm", initial_state="var"),
        }
    ),
    "loop_over_frames": Case(
        {
            "_start": layer("reduce", mode="mean", axis="T"),
            "output": loop(
                {
                    "total": layer(
                        "combine",
                        ["prev:total", "data:source"],
                        kind="add",
                        initial_output="base:_start",
                    ),
                    "h": linear(
                        ["prev:h", "total"], activation="tanh", initial_output="var"
                    ),
                    "decay": formula(
                        "0.5 * source(0) + source(1)",
                        ["prev:decay", "h"],
                        initial_output=1,
                    ),
                    "first": layer("compare", ":i", value=0),
                    "recent": layer("window", "h", window_size=3, window_right=0),
                    "sum": layer("cumsum", "h"),
                    "output": layer(
                        "switch",
                        [],
                        condition="first",
                        true_from="h",
                        false_from="decay",
                    ),
                },
                "data",
            ),
        },
        inside=("output/recent", "output/sum"),
    ),
    "masked_computation": Case(
        {
            "output": loop(
                {
                    "emits": layer(
                        "compare",
                        "data:source",
                        kind="greater",
                        value=2,
                        initial_output=True,
                    ),
                    "history": layer(
                        "masked_computation",
                        "data:source",
                        mask="prev:emits",
                        unit=layer("subnetwork", subnetwork=LANGUAGE_MODEL),
                    ),
                    "output": layer("unmask", "history", mask="prev:emits"),
                },
                "data",
                optimize_move_layers_out=False,
            )
        },
        {"data": LABELLED["classes"]},
    ),
    "loop_until_its_end": Case(
        {
            "_start": layer("reduce", mode="mean", axis="T"),
            "output": loop(
                {
                    "s": step(["base:_start", "prev:output"], initial_state="var"),
                    "output": linear("s"),
                    "_count": layer("length", "base:data"),
                    "end": layer("compare", [":i", "_count"], kind="greater"),
                },
                max_seq_len=10,
                include_eos=True,
            ),
        }
    ),
    "subnetworks": Case(
        {
            "_other": linear(),
            "output": layer(
                "subnetwork",
                ["data", "_other"],
                subnetwork={
                    "h": linear(),
                    "output": layer("combine", ["h", "base:_other"], kind="add"),
                },
            ),
            "apart": layer(
                "subnetwork",
                ["data", "_other"],
                concat_sources=False,
                subnetwork={"output": linear(["data:1", "data:0"])},
            ),
            "inner": layer("copy", "output/h"),
        }
    ),
    "language_model": Case(
        {
            "output": loop(
                {
                    "x": linear("data:source", with_bias=False),
                    "att": layer(
                        "self_attention",
                        "x",
                        num_heads=2,
                        total_key_dim=4,
                        n_out=4,
                        attention_left_only=True,
                    ),
                    "output": layer("softmax", "att", loss="ce", target="classes"),
                },
                "data",
                target="classes",
            )
        },
        {"data": LABELLED["classes"], "classes": LABELLED["classes"]},
        labels=(12, 6),
    ),
    "attention_decoder": decoder(
        additive_attention(), memory(), inside=("output/prob", "output/weights")
    ),
    "search": decoder(
        additive_attention(2), memory(2), {"length_normalization": False}, beam_size=3
    ),
    "local_attention": decoder(
        additive_attention(window_start="peak", window_size=3)
        | {"peak": layer("reduce", "prev:weights", mode="argmax", axis="t")},
        memory(),
    ),
    "location_aware_attention": decoder(
        additive_attention()
        | {
            "padded": layer("pad", "prev:total", axes="s:0", padding=[(2, 2)], value=1),
            "located": layer(
                "conv", "padded", filter_size=(5,), padding="valid", n_out=3
            ),
            "feedback": linear("located", with_bias=False),
        },
        memory(),
    ),
    "transformer_decoder": decoder(TRANSFORMER, memory(2), beam_size=3),
    "state_of_a_step": decoder(
        {
            "s": step(["embed", "readout"], initial_state={"c": "base:_mean", "h": 0}),
            "before": last_state("prev:s", 8),
            "readout": linear(["before", "prev:s"]),
        },
        {"_keys": linear(), "_mean": layer("reduce", "_keys", mode="mean", axis="T")},
    ),
    "simple_attention": decoder(
        {
            "s": step(["prev:embed", "prev:dot", "prev:additive"], "gru"),
            "dot": layer(
                "dot_attention",
                "s",
                base="base:_encoder",
                base_ctx="base:_keys",
                energy_factor=0.5,
            ),
            "additive": layer(
                "concat_attention", "s", base="base:_encoder", base_ctx="base:_keys"
            ),
            "readout": linear(["dot", "additive"]),
        },
        memory(),
    ),
    "fusion": decoder(
        additive_attention()
        | {
            "lm": layer("subnetwork", "prev:output", subnetwork=LANGUAGE_MODEL),
            "lm_prob": layer("activation", "lm", activation="softmax"),
            "fused": formula(
                "safe_log(source(0)) + 0.3 * safe_log(source(1))", ["prob", "lm_prob"]
            ),
        },
        memory(),
        {"source": "fused", "input_type": "log_prob", "length_normalization": False},
        inside=("output/fused",),
        beam_size=3,
    ),
}
