"""Cases with `Dim` objects, in the forms that returnn_common writes."""

from tests.returnn.importer.audio_cases import variable
from tests.returnn.importer.case import Case, dim, layer, loop

BATCH, STEP = dim("batch", "batch"), dim("single-step", "step")
TIME, KEYS, POOLED, SO_FAR = map(dim, ("time", "keys", "pooled", "so_far"))
IN, MODEL, GATES = dim("in", 6), dim("model", 4), dim("gates", 16)
# Equal sizes, which only their dims tell apart.
HEADS, HEAD, TAPS = dim("heads", 2), dim("head", 2), dim("taps", 4)
INPUTS = {"data": {"dim_tags": [BATCH, TIME, IN]}}


def dense(source, in_dim, out_dim):
    """A linear layer, written out."""
    network = {
        "weight": variable(in_dim, out_dim, param_name="param"),
        "output": layer("dot", [f"base:{source}", "weight"], reduce=in_dim),
    }
    return layer("subnetwork", [], subnetwork=network)


def by_head(source):
    return layer("split_dims", source, axis=MODEL, dims=[HEADS, HEAD])


def relabelled(source):
    return layer("reinterpret_data", source, set_dim_tags={TIME: KEYS})


def attention(query, keys, values, axis):
    return {
        "_energy": layer("dot", [query, keys], reduce=HEAD),
        "_weights": layer("softmax_over_spatial", "_energy", axis=axis),
        "_heads": layer("dot", ["_weights", values], reduce=axis),
        "output": layer("merge_dims", "_heads", axes=[HEADS, HEAD], out_dim=MODEL),
    }


def case(network, **options):
    return Case(network, INPUTS, version=16, **options)


CASES = {
    "dims_in_attention": case(
        {
            "_q": dense("data", IN, MODEL),
            "_k": layer("linear", in_dim=IN, out_dim=MODEL, activation=None),
            "_query": by_head("_q"),
            "_key": by_head("_k"),
            "_keys": relabelled("_key"),
            "_values": relabelled("_query"),
            **attention("_query", "_keys", "_values", KEYS),
            "over_heads": layer("reduce", "_query", mode="max", axis=HEADS),
            "over_head": layer("reduce", "_query", mode="max", axis=HEAD),
            "residual": layer("combine", ["output", "_q"], kind="add"),
        }
    ),
    "dims_in_layers": case(
        {
            "_filter": variable(MODEL, IN, TAPS, param_name="param"),
            "_bias": variable(MODEL, param_name="param"),
            "conv": layer(
                "conv",
                in_dim=IN,
                out_dim=MODEL,
                in_spatial_dims=[TIME],
                out_spatial_dims=[POOLED],
                filter_size=[TAPS],
                padding="valid",
                filter="_filter",
                bias="_bias",
            ),
            "mean": layer("reduce", "conv", mode="mean", axis=POOLED),
            "ones": {
                "class": "constant",
                "value": 1.0,
                "shape": [BATCH, POOLED, MODEL],
                "shape_deps": ["conv"],
                "feature_dim": MODEL,
            },
            "cut": layer("slice_nd", axis=TIME, start=0, size=POOLED),
            "windows": layer("window", axis=TIME, window_dim=HEADS),
            "_parts": layer("split", axis=IN, out_dims=[HEAD, MODEL]),
            "part": layer("copy", "_parts/1"),
            "output": layer(
                "concat", [["part", MODEL], ["_parts/0", HEAD]], out_dim=dim("all", 6)
            ),
            "cell": layer(
                "rec", unit="standardlstm", axis=TIME, in_dim=IN, out_dim=MODEL
            ),
        }
    ),
    "variables_for_a_cell": case(
        {
            "_kernel": variable(dim("both", 10), GATES, param_name="param"),
            "_bias": variable(GATES, param_name="param"),
            "output": layer(
                "rec",
                unit="standardlstm",
                out_dim=MODEL,
                reuse_params={
                    "map": {
                        "lstm_cell/kernel": {"layer_output": "_kernel"},
                        "lstm_cell/bias": {"layer_output": "_bias"},
                    }
                },
            ),
        }
    ),
    **{
        name: case(
            {
                "output": loop(
                    {
                        "frame": (
                            layer(
                                "rec_unstack",
                                "base:data",
                                axis=TIME,
                                declare_rec_time=True,
                            )
                            if is_moved
                            else layer("copy", "data:source")
                        ),
                        "_q": dense("frame", IN, MODEL),
                        "_query": by_head("_q"),
                        "_past": layer(
                            "cum_concat", "_query", out_spatial_dim=SO_FAR, axis=STEP
                        ),
                        **attention("_query", "_past", "_past", SO_FAR),
                    },
                    [] if is_moved else "data",
                    axis=TIME,
                    optimize_move_layers_out=is_moved,
                )
            }
        )
        for name, is_moved in (("history", False), ("history_moved_out", True))
    },
}
