"""Cases for options whose false, small or rare values are easy to pass over."""

from tests.returnn.importer.case import (
    LABELLED,
    VOCAB,
    Case,
    formula,
    layer,
    linear,
    loop,
)
from tests.returnn.importer.layer_cases import FRAMEWISE, attention, conv, pool, scored

STATIC = {"padding": "same_static", "strides": 2}
NORM = {"update_sample_only_in_training": True, "masked_time": True}
CHANNELS_FIRST = {
    "data": {"shape": (6, None), "time_dim_axis": 2, "feature_dim_axis": 1}
}


def native_ctc(**ctc_opts):
    options = {"use_native": True, "output_in_log_space": True, "ctc_opts": ctc_opts}
    options["beam_width"] = 1
    return linear(n_out=VOCAB + 1, loss="ctc", target="classes", loss_opts=options)


CASES = {
    "same_static": Case(
        {
            "convolved": conv(size=(3,), **STATIC),
            "pooled": pool(size=(3,), **STATIC),
            "_grid": layer("split_dims", axis="F", dims=(-1, 1)),
            "in_two_dims": conv("_grid", size=(3, 3), **STATIC),
        },
        frames=(12, 7),
    ),
    "time_split_after_the_features": Case(
        {
            "_split": layer("split_dims", axis="T", dims=(-1, 1)),
            "output": layer("activation", "_split", activation="softmax"),
            "dense": linear("_split"),
        },
        CHANNELS_FIRST,
    ),
    "false_ctc_opts": Case(
        {"first": native_ctc(blank_index=0), "raw": native_ctc(logits_normalize=False)},
        LABELLED,
    ),
    "clipped_targets": Case(
        {"output": scored(loss="ctc", loss_opts={"auto_clip_target_len": True})},
        LABELLED,
        frames=(12, 3),
        labels=(3, 5),
    ),
    "safe_log_opts": Case(
        {
            "_scores": linear(n_out=VOCAB, activation="softmax"),
            "output": formula(
                "source(0) ** 9",
                "_scores",
                loss="ce",
                target="classes",
                loss_opts={"safe_log_opts": {"eps": 1e-3}},
            ),
        },
        **FRAMEWISE,
    ),
    "decayed_positions": Case(
        {
            "_shift": layer(
                "relative_positional_encoding", n_out=3, clipping=2, L2=0.5
            ),
            "output": attention(key_shift="_shift"),
        }
    ),
    "gradients_past_a_limit": Case(
        {
            "clipped": formula(
                "clip_by_value_with_identity_grad(source(0), -0.1, 0.1)"
            ),
            "logarithm": formula("safe_log(source(0), eps=0.5)"),
        }
    ),
    "extra_network": Case(
        {"a": linear(), "output": layer("copy", "extra.search:a")},
    ),
    "no_loss_scale": Case(
        {"first": scored(loss_scale=None), "second": scored(loss_opts={"scale": None})},
        **FRAMEWISE,
    ),
    "batch_norm_after_a_loop": Case(
        {"output": loop({"output": linear("data:source")}, "data", batch_norm=NORM)}
    ),
    "features_before_another_axis": Case(
        {
            "_grid": layer("split_dims", axis="F", dims=(2, 3)),
            "_first": layer("reinterpret_data", "_grid", set_axes={"F": "dim:2"}),
            "joined": layer("copy", ["_first", "_first"]),
        }
    ),
    "features_become_an_axis_behind_the_time": Case(
        {
            "convolved": conv(size=(1, 3), input_add_feature_dim=True),
            "_start": layer("constant", [], value=1, with_batch_dim=True),
            "cut": layer("slice_nd", "convolved", start="_start", size=3),
        },
        CHANNELS_FIRST,
    ),
    "attention_puts_the_features_last": Case(
        {
            "_attended": layer("self_attention", num_heads=2, total_key_dim=4, n_out=4),
            "output": formula(
                "tf.reduce_min(source(0), axis=1, keepdims=True) + source(0)",
                "_attended",
            ),
        },
        CHANNELS_FIRST,
        frames=(7,),
    ),
    "weights_of_a_subnetwork_s_output": Case(
        {
            "inner": layer(
                "subnetwork",
                subnetwork={"hidden": linear(n_out=6), "output": linear("hidden")},
            ),
            "output": linear(reuse_params="inner/output"),
        }
    ),
    "a_stack_keeps_declared_features": Case(
        {"_stack": layer("stack", ["data"]), "output": layer("copy", ["_stack"] * 2)},
        {"data": {"shape": [None, 4, 3], "feature_dim_axis": 2}},
    ),
    "a_stack_behind_the_time": Case(
        {
            "_stack": layer("stack", ["data", "data"]),
            "declared": layer("copy", ["_stack"] * 2),
            "_turned": layer("swap_axes", "_features", axis1="T", axis2="F"),
            "_features": linear("data:wanted"),
            "_other": layer("stack", ["_turned", "_turned"]),
            "swapped": layer("reduce", "_other", mode="sum", axes="F"),
        },
        CHANNELS_FIRST | {"wanted": {"dim": 3}},
    ),
    "axis_named_twice": Case({"output": layer("tile", multiples={"F": 2, "dim:6": 3})}),
}
