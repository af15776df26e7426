"""Cases for the layers that compute, and for the losses."""

import math

from tests.returnn.importer.case import (
    AUDIO,
    LABELLED,
    VOCAB,
    Case,
    formula,
    layer,
    linear,
)

ACTIVATIONS = (
    """relu tanh sigmoid swish gelu elu softplus softsign exp log_sigmoid softmax
log_softmax identity square abs leaky_relu 2*sigmoid""".split()
)
STORED = {"update_sample_only_in_training": True}
GRID = layer("split_dims", axis="F", dims=(-1, 1))
FRAMEWISE = {"inputs": LABELLED, "labels": (12, 6)}


def conv(source="data", size=(3,), padding="same", n_out=4, **options):
    return layer(
        "conv", source, filter_size=size, padding=padding, n_out=n_out, **options
    )


def pool(source="data", size=(2,), mode="max", **options):
    return layer("pool", source, pool_size=size, mode=mode, **options)


def upsample(size, **options):
    return layer("transposed_conv", filter_size=size, n_out=3, **options)


def attention(source="data", size=6, **options):
    return layer(
        "self_attention", source, num_heads=2, total_key_dim=size, n_out=size, **options
    )


def scored(source="data", **options):
    return layer("softmax", source, target="classes", **{"loss": "ce", **options})


def conformer_blocks(count):
    network, x = {"_input": linear(n_out=4)}, "_input"
    for block in (f"_block_{number:02}" for number in range(1, count + 1)):
        network |= {
            f"{block}_ln": layer("layer_norm", x),
            f"{block}_pos": layer(
                "relative_positional_encoding", f"{block}_ln", n_out=2, clipping=3
            ),
            f"{block}_att": attention(f"{block}_ln", 4, key_shift=f"{block}_pos"),
            f"{block}_wide": linear(f"{block}_att", 8, L2=0.01, dropout=0.1),
            f"{block}_glu": layer("gating", f"{block}_wide", activation="identity"),
            f"{block}_conv": conv(f"{block}_glu", (4,), groups=4, with_bias=True),
            f"{block}_bn": layer("batch_norm", f"{block}_conv", **STORED),
            block: layer("combine", [x, f"{block}_bn"], kind="add"),
        }
        x = block
    return network | {"output": scored(x)}


def smoothing_offset(rate):
    return -(1 - rate) * math.log(1 - rate) - rate * math.log(rate / (VOCAB - 1))


CASES = {
    "linear": Case(
        {
            "plain": linear(L2=0.1),
            "flipped": linear(use_transposed_weights=True, with_bias=False),
            "joined": linear(["plain", "data"], activation="tanh", dropout=0.2),
            "embedded": linear("data:classes", activation="relu"),
            "output": layer("softmax", "joined", n_out=3),
        },
        LABELLED,
    ),
    "activations": Case(
        {f"f{n}": layer("activation", activation=x) for n, x in enumerate(ACTIVATIONS)}
        | {"output": linear(activation="gelu"), "log": linear(activation="log_softmax")}
    ),
    "shared_weights": Case(
        {
            "first": linear(n_out=6),
            "output": linear("first", 6, reuse_params="first"),
            "own_bias": linear(
                n_out=6,
                reuse_params={"map": {"W": {"reuse_layer": "first"}, "b": None}},
            ),
            "no_bias": linear(n_out=6, with_bias=False, reuse_params="first"),
            "embedded": linear("data:classes", 6),
            "again": linear("data:classes", 6, reuse_params="embedded"),
            "tied": linear(
                n_out=VOCAB,
                use_transposed_weights=True,
                reuse_params={"map": {"W": {"reuse_layer": "embedded"}, "b": None}},
            ),
        },
        LABELLED,
    ),
    "variables": Case(
        {
            "scale": layer("variable", [], shape=(6,), init=1),
            "table": layer(
                "variable", [], shape=(2, 6), add_batch_axis=True, param_name="t"
            ),
            "output": layer("combine", ["data", "scale"], kind="mul", with_bias=True),
            "product": layer("elemwise_prod", axes="F"),
            "_window": layer("window", window_size=3),
            "total": layer("weighted_sum", "_window", axes="s:1"),
        }
    ),
    "combinations": Case(
        {
            "_other": linear(n_out=6),
            "_one": linear(n_out=1),
            **{
                kind: layer("combine", ["data", "_other", "_one"], kind=kind)
                for kind in ("add", "sub", "mul", "truediv", "average", "maximum")
            },
            "output": layer(
                "combine", ["data", "_other"], kind="add", activation="relu"
            ),
            "positive": layer("compare", kind="greater", value=0.0),
            "ordered": layer("compare", ["data", "_other"], kind="<", value=1.0),
            "chosen": layer(
                "switch", [], condition="positive", true_from="_other", false_from=2.0
            ),
            "counted": layer("cast", "positive", dtype="int32"),
            "_two": layer("constant", [], value=2.0),
            "doubled": layer("combine", ["data", "_two"], kind="mul"),
            "reversed": layer("scaled_grad", scale=-1.0),
        }
    ),
    "formulas": Case(
        {
            "_p": layer("softmax", n_out=6),
            "output": formula(
                "safe_log(source(0)) - w * source(1) ** 2",
                ["_p", "data"],
                eval_locals={"w": 0.3},
            ),
            "clamped": formula("safe_log(tf.nn.relu(source(0)))"),
            "clipped": formula("-tf.clip_by_value(source(0), -0.5, 0.5) / (2 - 5)"),
            "approximate": formula("gelu(source(0))"),
            "step": formula("where_bc(tf.greater_equal(source(0), 0.5), 1.0, 0.0)"),
            "unit": formula("tf.math.l2_normalize(source(0), axis=2)"),
            "centred": formula(
                "source(0) - tf.reduce_logsumexp(source(0), axis=-1, keepdims=True)"
            ),
            "zeros": formula("tf.zeros_like(source(0))"),
            "entropy": formula(
                "-tf.reduce_sum(source(0) * safe_log(source(0)), axis=-1, keepdims=True)",
                "_p",
                out_type={"dim": 1, "shape": (None, 1)},
            ),
        }
    ),
    "gates": Case(
        {
            "output": layer("gating", activation="identity"),
            "general": layer("gating", activation="tanh", gate_activation="softplus"),
            "largest": layer("reduce_out", mode="max", num_pieces=3),
            "mean": layer("reduce_out", mode="mean", num_pieces=2),
            "total": layer("combine", ["output", "general", "mean"], kind="add"),
        }
    ),
    "norms": Case(
        {
            "output": layer("layer_norm"),
            "batch": layer("batch_norm", **STORED),
            "bare": layer(
                "batch_norm", use_shift=False, param_version=2, epsilon=0.1, **STORED
            ),
            "as_option": linear(activation="relu", batch_norm=STORED),
            "features": layer("norm", axes="F", bias=False),
            "instance": layer("norm", axes="T"),
            "whole": layer("norm", axes="TF"),
            "length": layer("math_norm", p=2, axes="F", keep_dims=True),
        }
    ),
    "convolutions": Case(
        {
            "output": conv(activation="relu"),
            "even": conv(size=(4,), with_bias=True),
            "valid": conv(padding="valid", strides=2),
            "strided": conv(size=(5,), strides=3),
            "dilated": conv(dilation_rate=2),
            "depthwise": conv(groups=6, n_out=12),
            "padded": conv(padding=2),
            "static": conv(size=(4,), padding="same_static", strides=2),
        }
    ),
    "convolutions_in_two_dims": Case(
        {
            "_grid": GRID,
            "first": conv("_grid", (3, 2), strides=(2, 4)),
            "pooled": pool("first", (1, 2), padding="same"),
            "output": layer("merge_dims", "pooled", axes="static"),
            "added": conv(size=(3, 3), input_add_feature_dim=True),
            "split": conv(size=(2, 2), input_split_feature_dim=2),
            "expanded": conv(size=(3, 1), input_expand_dims=1),
        }
    ),
    "pools": Case(
        {
            "output": pool(padding="same"),
            "thirds": pool(size=(3,), padding="same"),
            "overlapping": pool(size=(3,), strides=1, mode="avg", padding="same"),
            "valid": pool(size=(5,), strides=2, mode="avg"),
            "zeros_count": pool(size=(3,), strides=1, mode="avg", padding=1),
            "none": pool(size=(1,)),
        }
    ),
    "pools_of_odd_lengths": Case({"output": pool(padding="same")}, frames=(7, 1)),
    "upsampling": Case(
        {
            "plain": upsample((3,), activation="swish"),
            "overlapping": upsample((5,), strides=(2,)),
            "valid": upsample((3,), strides=(2,), padding="valid", with_bias=False),
            "cut": upsample((4,), strides=(2,), padding="valid", remove_padding=1),
            "more": upsample((3,), strides=(2,), output_padding=1),
            "_fewer": pool(size=(3,)),
            "_back": layer("transposed_conv", "_fewer", filter_size=(3,), n_out=6),
            "output": layer("reinterpret_data", "_back", size_base="data"),
        }
    ),
    "self_attention": Case(
        {
            "output": attention(),
            "causal": attention(size=4, attention_left_only=True),
            "_fixed": layer(
                "relative_positional_encoding", n_out=4, fixed=True, clipping=2
            ),
            "shifted": attention(size=8, key_shift="_fixed"),
            "added": layer("positional_encoding", add_to_input=True),
            "alone": layer("positional_encoding", n_out=5),
        },
        constants=("shifted.position.weight",),
    ),
    "conformer_blocks": Case(conformer_blocks(3), **FRAMEWISE),
    "cross_entropy": Case(
        {"output": scored(loss_scale=0.5), "_more": scored()}, **FRAMEWISE
    ),
    "label_smoothing": Case(
        {"output": scored(loss_opts={"label_smoothing": 0.1})},
        offset=smoothing_offset(0.1),
        **FRAMEWISE,
    ),
    "focal_loss": Case(
        {
            "output": scored(loss_opts={"focal_loss_factor": 2.0}),
            "smooth": scored(
                loss_opts={"focal_loss_factor": 1.5, "label_smoothing": 0.2}
            ),
        },
        **FRAMEWISE,
    ),
    "unnormalised_probabilities": Case(
        {
            "output": linear(n_out=VOCAB, activation="sigmoid", loss="ce"),
            "smooth": linear(
                n_out=VOCAB,
                activation="exp",
                loss="ce",
                loss_opts={"label_smoothing": 0.1},
            ),
        },
        **FRAMEWISE,
    ),
    "ctc": Case({"output": scored(loss="ctc", loss_opts={"beam_width": 1})}, LABELLED),
    "regression": Case(
        {
            **{
                name: linear(n_out=3, loss=name, target="wanted", loss_scale=0.5)
                for name in ("mse", "l1", "mean_l1", "bin_ce")
            },
            "output": linear(n_out=1, loss="as_is"),
        },
        AUDIO | {"wanted": {"dim": 3}},
        labels=(12, 6),
    ),
    "newer_defaults": Case(
        {
            "biased": conv(),
            "normed": layer("batch_norm", masked_time=True),
            "window": layer("window", window_size=3),
            "merged": layer("merge_dims", "window", axes=["F", "dim:3"]),
            "_table": layer("variable", [], shape=(4, 6)),
            "output": layer("dot", ["data", "_table"], reduce="F"),
        },
        version=21,
    ),
}
