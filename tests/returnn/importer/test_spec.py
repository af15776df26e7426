"""What an imported spec looks like, and what the importer says. None needs TensorFlow."""

import pytest

from tests.helpers.models import load_text
from tests.returnn.importer.branch_cases import cond, masked
from tests.returnn.importer.case import AUDIO, dim, formula, layer, linear, loop
from tests.returnn.importer.cases import CASES
from tests.returnn.importer.dim_cases import INPUTS
from tests.returnn.importer.importing import errors_of, imported, spec_of, warnings_of
from tests.returnn.importer.layer_cases import (
    attention,
    conformer_blocks,
    conv,
    pool,
    scored,
)

AUGMENTED = (
    "self.network.get_config().typed_value('transform')(source(0), self.network)"
)


@pytest.mark.parametrize("name", [x for x in CASES if not CASES[x].version])
def test_each_case_gives_a_spec_without_warnings(name, tmp_path):
    case = CASES[name]
    text = imported(tmp_path, case.network, case.outputs, case.inputs).text
    assert load_text(text).warnings == ()


def test_names_stay_and_arithmetic_becomes_expressions(tmp_path):
    spec = spec_of(
        tmp_path,
        {
            "hidden": linear(n_out=6, activation="relu"),
            "sum": layer("combine", ["hidden", "data"], kind="add"),
            "output": formula("0.5 * (source(0) - source(1))", ["sum", "data"]),
            "unused": linear(),
        },
    )
    assert spec["network"] == {
        "hidden": {
            "class": "linear",
            "from": "data",
            "out_dim": "feature",
            "activation": "relu",
        },
        "sum": "hidden + data",
        "output": "0.5 * (sum - data)",
    }
    assert list(spec["inputs"]) == ["data", "classes"]


def test_equal_blocks_become_one_repeated_module(tmp_path):
    few, many = (spec_of(tmp_path, conformer_blocks(count)) for count in (8, 12))
    assert few["modules"] == many["modules"]
    assert [x["repeat"] for x in many["network"].values() if "repeat" in x] == [12]


def test_a_block_that_differs_stays_apart(tmp_path):
    network = conformer_blocks(6)
    network["_block_06_conv"]["filter_size"] = (2,)
    found = imported(tmp_path, network)
    sizes = [x[0] for path, x in found.shapes.items() if path.endswith("conv.weight")]
    assert sorted(sizes) == [2, 4, 4, 4, 4, 4]
    assert "repeat: 5" in found.text


def test_the_outputs_are_output_and_the_layers_with_a_loss(tmp_path):
    network = CASES["attention_decoder"].network | {
        "ctc": scored("_encoder", loss="ctc")
    }
    spec = spec_of(tmp_path, network)
    assert list(spec["outputs"]) == ["output", "output_prob", "ctc"]
    chosen = spec_of(tmp_path, network, ["output/weights"])
    assert chosen["outputs"] == {"output_weights": "output.weights"}
    assert chosen["losses"] == spec["losses"]


def test_frozen_layers_neither_train_nor_decay(tmp_path):
    network = {
        "fixed": linear(trainable=False, L2=0.1),
        "output": linear("fixed", L2=0.2),
    }
    spec = spec_of(tmp_path, network)
    assert spec["network"]["fixed"]["trainable"] is False
    assert spec["losses"] == {"l2": {"class": "weight_decay", "scale": 0.2}}


def test_layers_with_equal_dropout_share_one_mask(tmp_path):
    network = {
        "a": linear(dropout=0.1),
        "b": linear(dropout=0.1),
        "output": layer("copy", ["a", "b"]),
    }
    found = spec_of(tmp_path, network)["network"]
    assert found["a"]["from"] == found["b"]["from"] == "a_input"
    assert found["a_input"] == "dropout(data, rate=0.1, axes=feature)"


def test_the_exponent_of_length_normalization_carries_over(tmp_path):
    unit = {
        "prob": scored("prev:output"),
        "output": layer(
            "choice", "prob", target="classes", length_normalization_exponent=0.6
        ),
        "end": layer("compare", "output", value=0),
    }
    spec = spec_of(tmp_path, {"output": loop(unit, target="classes", max_seq_len=9)})
    choice = spec["network"]["output"]["network"]["output"]
    assert choice["length_normalization"] == 0.6


def test_names_that_a_spec_cannot_have_are_changed(tmp_path):
    network = {"0-in": linear(), "not": linear("0-in"), "output": layer("copy", "not")}
    assert load_text(imported(tmp_path, network).text).warnings == ()


def test_a_long_chain_needs_no_recursion(tmp_path):
    names = [
        "data",
        *(f"x{'abcdefghij'[n % 10]}{chr(256 + n // 10)}" for n in range(1100)),
    ]
    network = {b: layer("copy", a) for a, b in zip(names, names[1:], strict=False)}
    assert len(spec_of(tmp_path, network, names[-1:])["network"]) == 1100


@pytest.mark.parametrize(
    "definition, words",
    [
        (layer("batch_norm"), "uses the current batch"),
        (conv(), "read a batch's padding"),
        (
            pool(size=(3,), padding="same", use_time_mask=True),
            "stride divides the length",
        ),
        (formula(AUGMENTED), "taken for SpecAugment"),
        (formula({"$python": "specaugment"}), "taken for SpecAugment"),
        (scored(loss="sprint"), "the loss `sprint` has no counterpart"),
        (scored(loss_opts={"fake_upper_bound": 10}), "with `fake_upper_bound`"),
        (linear(param_dropout=0.1), "`param_dropout` has no counterpart"),
        (linear(forward_weights_init="mine()"), "cannot be read"),
    ],
)
def test_a_difference_earns_one_warning(definition, words, tmp_path):
    (message,) = warnings_of(tmp_path, {"output": definition})
    assert message.startswith("`output`: ") and words in message


def test_equal_results_earn_no_warning(tmp_path):
    assert (
        warnings_of(
            tmp_path, {"c": conv(padding="valid"), "output": scored("c", loss="ctc")}
        )
        == []
    )


@pytest.mark.parametrize("outputs", [(), ["output"]])
@pytest.mark.parametrize(
    "odd",
    [
        layer("kenlm"),
        formula({"$python": "mine"}),
        formula("mine(source(0))"),
        layer({"$python": "Mine"}),
        layer("reduce", mode="mean", axes="B"),
    ],
)
def test_what_only_a_loss_needs_costs_that_loss(tmp_path, odd, outputs):
    network = {"output": scored(), "odd": odd, "aux": scored("odd")}
    (message,) = warnings_of(tmp_path, network, outputs)
    assert message.startswith("`aux`: its loss is dropped: it needs `odd`")
    spec = spec_of(tmp_path, network, outputs)
    assert list(spec["outputs"]) == list(spec["losses"]) == ["output"]
    assert "`odd`" in errors_of(tmp_path, network, ["aux"])[0]


def test_a_mistake_that_only_a_loss_needs_stays_an_error(tmp_path):
    network = {"output": linear(), "aux": scored("dta")}
    assert "there is no layer `dta`" in errors_of(tmp_path, network)[0]


def test_the_last_output_is_not_left_out_with_its_loss(tmp_path):
    (message,) = errors_of(tmp_path, {"odd": layer("kenlm"), "aux": scored("odd")})
    assert message == "cannot import `odd`: the class `kenlm` has no counterpart"


def test_scores_whose_target_is_python_get_their_size_from_their_choice(tmp_path):
    unit = {
        "soft": formula({"$python": "mine"}, "output"),
        "prob": layer("softmax", "prev:output", target="layer:soft", loss="ce"),
        "output": layer("choice", "prob", target="classes", beam_size=2),
    }
    found = imported(tmp_path, {"output": loop(unit, target="classes")})
    assert set(found.shapes.values()) == {(5, 5), (5,)}
    assert "its loss is dropped: it needs `output/soft`" in found.warnings[0].message


def test_a_loop_whose_alignment_is_python_still_searches(tmp_path):
    unit = {
        "prob": layer("softmax", ["data:source"], n_out=5, target="best", loss="ce"),
        "output": layer("choice", "prob", target="best", beam_size=2),
    }
    network = {
        "aligned": layer("forced_align", register_as_extern_data="best"),
        "output": loop(unit, "data"),
    }
    messages = warnings_of(tmp_path, network)
    assert "only `search` runs its loop: it needs `aligned`" in messages[0]
    assert "its loss is dropped: it needs `aligned`" in messages[1]


@pytest.mark.parametrize(
    "definition, words",
    [
        (linear(colour="red"), "cannot be imported with `colour`"),
        (linear(activation={"$python": "mine"}), "is Python (`mine`)"),
        (linear("dta"), "there is no layer `dta`"),
        (linear("output"), "it depends on itself"),
        (linear(n_out=-3), "`n_out` must be a positive whole number"),
        (linear("prev:output"), "outside any loop"),
        (layer("linear"), "neither `n_out` nor a target"),
        (conv(size=(3, 3)), "its window has 2 axes"),
        (conv(strides=0), "`strides` must be a positive"),
        (conv(groups=4), "4 groups do not divide"),
        (layer("reduce", mode="mean", axes="B"), "across the batch"),
        (formula("__import__('os').getcwd()"), "has no counterpart"),
        (formula("source(0) +"), "cannot read"),
        (attention() | {"n_out": 7}, "multiples of `num_heads`"),
        (loop({"output": linear()}), "no source, no target and no `end`"),
        (layer("rec", unit="lstm", n_out=2, unit_opts={"x": 1}), "with `x`"),
        (layer("cum_concat", out_spatial_dim=dim("past")), "outside any loop"),
        (layer("cond", condition="data"), "one bool for the whole batch"),
        (layer("stft", frame_size=4, frame_shift=2), "samples of one channel"),
        (layer("mel_filterbank"), "frames of 513 bins"),
        (layer("dct", type=1, norm="ortho"), "takes no `norm`"),
        (layer("constant", [], value=[[1], [1, 2]]), "differ in length"),
        (layer("reduce", mode="sum", axis=dim("heads", 3)), "is `heads`"),
        (formula("tf.expand_dims(source(0), 1)"), "does not declare"),
        (formula("tf.squeeze(source(0), 1)"), "whose size is not 1"),
        ({"from": "data"}, "needs a `class`"),
        ("linear", "needs a `class`"),
    ],
)
def test_what_is_not_understood_is_refused_by_layer(definition, words, tmp_path):
    (message,) = errors_of(tmp_path, {"output": definition})
    assert message.startswith("cannot import `output`: ") and words in message


def test_one_run_reports_each_problem_and_no_consequence(tmp_path):
    unit = {
        "odd": formula({"$python": "mine"}, "data:source"),
        "output": linear(["prev:odd", "base:wide"]),
    }
    network = {
        "first": layer("kenlm"),
        "wide": linear("first"),
        "second": layer("twod_lstm", "wide"),
        "loop": loop(unit, "data"),
        "output": layer("copy", ["loop", "second"]),
    }
    named = [message.split("`")[1] for message in errors_of(tmp_path, network)]
    assert named == ["first", "second", "loop/odd"]


def test_an_unknown_output_gets_a_hint(tmp_path):
    (message,) = errors_of(tmp_path, {"output": linear()}, ["outptu"])
    assert "did you mean `output`?" in message


def test_a_refused_loop_spares_the_losses_that_do_not_read_it(tmp_path):
    unit = {"odd": layer("kenlm", "prev:output"), "output": scored("odd")}
    network = {"output": loop(unit, "data"), "aux": scored()}
    assert list(spec_of(tmp_path, network, ["aux"])["losses"]) == ["aux"]


def test_a_missing_layer_does_not_blame_the_attention_after_it(tmp_path):
    network = {
        "typo": layer("copy", "dta"),
        "shift": layer("relative_positional_encoding", "typo", n_out=2),
        "output": attention() | {"from": "typo", "key_shift": "shift"},
    }
    (message,) = errors_of(tmp_path, network)
    assert "there is no layer `dta`" in message


@pytest.mark.parametrize("name", ["inner", "output.inner"])
def test_an_output_inside_a_loop_is_pointed_to(name, tmp_path):
    unit = {"inner": linear("data:source"), "output": linear("inner")}
    (message,) = errors_of(tmp_path, {"output": loop(unit, "data")}, [name])
    assert "`output/inner`" in message


SPECTRUM = {
    "samples": linear(n_out=1),
    "spectrum": layer("stft", "samples", frame_size=4, frame_shift=2),
}
SQUARE = {"class": "variable", "shape": [3, 6, 6]}
YES = {"class": "train_flag"}


@pytest.mark.parametrize(
    "network, words",
    [
        (SPECTRUM | {"output": linear("spectrum")}, "only its `abs`"),
        (
            SPECTRUM | {"output": formula("tf.abs(source(0) + 1)", "spectrum")},
            "only its `abs`",
        ),
        (
            {"w": SQUARE, "output": conv(n_out=6, size=(3,), filter="w")},
            "cannot tell the window",
        ),
        ({"output": cond(YES, linear(L2=0.1), linear())}, "can have no `loss`, `L2`"),
        (
            {"output": cond(YES, linear(), layer("reduce", mode="sum", axes="T"))},
            "do not match",
        ),
        ({"output": masked(layer("copy")) | {"mask": "data"}}, "a bool for each frame"),
        (
            {
                "a": layer("linear", out_dim=dim("a", 4)),
                "b": layer("linear", out_dim=dim("b", 4)),
                "output": layer("combine", ["a", "b"], kind="add"),
            },
            "pairs or not by its version",
        ),
        (
            {
                "w": {"class": "variable", "shape": [6, 6]},
                "a": linear(
                    n_out=6,
                    with_bias=False,
                    reuse_params={"map": {"W": {"layer_output": "w"}}},
                ),
                "output": layer("dot", ["a", "w"], red1=-1, red2=0, var1="BT", var2=1),
            },
            "a `variable` that nothing else reads",
        ),
    ],
)
def test_what_would_take_a_guess_is_refused(tmp_path, network, words):
    (message,) = errors_of(tmp_path, network)
    assert words in message


def test_a_filter_that_nothing_else_reads_becomes_the_weight(tmp_path):
    case = CASES["filters_that_are_layers"]
    shapes = case.imported(tmp_path).shapes
    assert shapes["output.weight"] == (3, 6, 4) and "_own.weight" not in shapes
    assert "_shared.weight" in shapes and "first.weight" not in shapes


def test_a_loss_on_masked_labels_is_kept_if_those_are_an_output(tmp_path):
    network = {
        "_mask": layer("compare", "data:classes", kind="not_equal", value=0),
        "labels": masked(layer("copy"), "data:classes"),
        "output": scored(loss="ctc", n_out=6) | {"target": "layer:labels"},
    }
    assert "make that an output" in warnings_of(tmp_path, network)[0]
    assert list(spec_of(tmp_path, network, ["output", "labels"])["losses"]) == [
        "output"
    ]


def test_dims_beside_sizes_change_nothing(tmp_path):
    plain = {
        "a": linear(n_out=6),
        "output": layer("combine", ["a", "data"], kind="add"),
    }
    named = plain | {"a": linear(n_out=6, out_dim=dim("other", 6))}
    assert spec_of(tmp_path, named, inputs=INPUTS) == spec_of(
        tmp_path, plain, inputs=AUDIO
    )
