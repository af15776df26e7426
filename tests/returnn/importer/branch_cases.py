"""Cases for `cond`, masks outside loops, loops that share weights, and later searches."""

from dataclasses import replace

from tests.returnn.importer.case import LABELLED, Case, formula, layer, linear, loop
from tests.returnn.importer.loop_cases import cell, decoder, step


def cond(condition, true_layer, false_layer, **options):
    sides = {"true_layer": true_layer, "false_layer": false_layer}
    return layer("cond", [], condition=condition, **sides, **options)


def subnetwork(source, **network):
    return layer("subnetwork", source, subnetwork=network)


def masked(unit, source="data", **options):
    return layer("masked_computation", source, mask="_mask", unit=unit, **options)


CONDITIONS = {
    "_training": {"class": "train_flag"},
    "_yes": {"class": "constant", "value": True},
    "_hidden": linear(),
    "output": cond("_training", linear(activation="tanh"), layer("copy", "_hidden")),
    "settled": cond("_yes", linear(), linear("_hidden")),
    "tied": cond("_training", linear(activation="tanh"), linear(), L2=0.1),
    "nested": cond(
        {"class": "train_flag"},
        layer("swap_axes", "_hidden", axis1="T", axis2="F"),
        subnetwork(
            "data",
            inner=linear(),
            output=layer("combine", ["inner", "base:_hidden"], kind="add"),
        ),
    ),
    "scoped": cond("_training", layer("copy", "_hidden"), linear(name_scope="own")),
}
MASK = {
    "_first": layer("gather", position=0, axis="F"),
    "_mask": layer("compare", "_first", kind="greater", value=0.0),
}
RECURRENCE = {
    "moved_out": linear("data:source"),
    "mixed": linear(["moved_out", "prev:output"], activation="tanh"),
    "output": step("mixed"),
}


def two_passes(end=0, **options):
    """The second decoder reads the sum and the length of the first one's result."""
    unit = {"readout": linear(["prev:embed", "base:_summary"], activation="tanh")}
    first = decoder(unit).network["output"] | {"max_seq_len": 4, **options}
    unit = {"readout": linear(["prev:embed", "base:_read"], activation="tanh")}
    before = {
        "_summary": layer("reduce", "_encoder", mode="mean", axes="T"),
        "_first": first,
        "_draft": layer("decide", "_first"),
        "_embedded": linear("_draft"),
        "_read": layer("reduce", "_embedded", mode="sum", axes="T"),
        "draft": layer("copy", "_embedded"),
    }
    case = decoder(unit, before, beam_size=3, choice={"length_normalization": False})
    first["unit"]["output"]["length_normalization"] = False
    first["unit"]["end"]["value"] = end
    return replace(case, frames=(12, 6, 7, 5), labels=(3, 2, 3, 1))


CASES = {
    "conditions": Case(CONDITIONS),
    "condition_in_training": Case(
        {"output": cond({"class": "train_flag"}, linear(n_out=6), layer("copy"))},
        is_training=True,
        frames=(7,),
        labels=(3,),
    ),
    "masks_outside_loops": Case(
        {
            **MASK,
            "output": masked({"class": "copy", "from": "data"}),
            "recurrent": masked(cell("standardlstm")),
            "_other": linear(),
            "joined": masked(
                subnetwork("data", output=linear(["data", "base:_other"]))
            ),
            "_result": layer("copy", "recurrent"),
            "spread": layer("unmask", "_result", mask="_mask"),
            "ready": masked(linear(), masked_from="output"),
            "_never": layer("compare", "_first", kind="greater", value=1.0),
            "few": masked({"class": "copy", "from": "data"}) | {"mask": "_never"},
        },
        frames=(12, 2, 6),
        labels=(1, 1, 1),
    ),
    "loops_that_share": Case(
        {
            "first": loop(RECURRENCE, "data"),
            "_other": linear(n_out=6),
            "output": loop(RECURRENCE, "_other", reuse_params="first"),
            "one": loop(RECURRENCE, "data", name_scope="both"),
            "other": loop(RECURRENCE, "_other", name_scope="both"),
        }
    ),
    "two_passes": two_passes(),
    "two_passes_with_a_rare_end": two_passes(end=2),
    "two_passes_with_end_labels": two_passes(include_eos=True),
    "settings_without_effect": Case(
        {
            "_same": layer("identity", control_dependencies=["data"]),
            "output": loop(
                {
                    "major": layer(
                        "reinterpret_data", "data:source", enforce_time_major=True
                    ),
                    "output": linear("major"),
                },
                "_same",
                use_global_rec_step_offset=False,
            ),
        },
        for_returnn={"output/major": layer("copy", "data:source")},
    ),
}

CHOICE = layer("choice", "scores", input_type="log_prob", beam_size=3, initial_output=0)
# Its target lacks the blank, and only its loss in Python could use it.
TRANSDUCER = {
    "_encoder": linear(activation="tanh"),
    "output": loop(
        {
            "emits": layer(
                "compare", "output", kind="not_equal", value=5, initial_output=True
            ),
            "label": layer("reinterpret_data", "prev:output", set_sparse_dim=5),
            "embed": masked(linear(n_out=3), "label") | {"mask": "prev:emits"},
            "scores": linear(["data:source", "embed"], 6, activation="log_softmax"),
            "full_sum": formula({"$python": "mine"}, "scores", loss="as_is"),
            "output": CHOICE | {"target": "classes"},
        },
        "_encoder",
    ),
    "_best": layer("decide", "output", is_output_layer=True),
}
SEARCH_ONLY = {
    "transducer_without_its_loss": Case(
        TRANSDUCER,
        LABELLED,
        frames=(12, 30),
        beam_size=3,
        for_returnn={
            # On a CPU, RETURNN cannot look the blank up, though it drops the result.
            "output/label": formula(
                "tf.minimum(source(0), 4)", "prev:output", out_type={"dim": 5}
            ),
            "output/full_sum": layer("copy", "scores"),
            "output/output": CHOICE | {"target": None},
        },
    )
}
