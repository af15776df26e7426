"""An option is translated, warned of by name, or refused. None is passed over."""

import json

import numpy as np
import pytest

from codegen.returnn.importer.checkpoints import convert_checkpoint
from codegen.returnn.importer.translating.layer import TRANSLATORS
from codegen.returnn.importer.translation import import_network
from tests.returnn.importer.case import AUDIO, layer, linear, loop
from tests.returnn.importer.cases import CASES
from tests.returnn.importer.importing import errors_of, imported, warnings_of
from tests.returnn.importer.layer_cases import scored
from tests.returnn.importer.test_command import save_checkpoint


@pytest.mark.parametrize("value", [1, 0, False, "x"])
@pytest.mark.parametrize("name", ["conformer_blocks", "axis_order", "last_states"])
def test_an_unknown_option_is_refused_whatever_its_value(tmp_path, name, value):
    case = CASES[name]
    for path in case.outputs:
        network = case.network | {path: case.network[path] | {"novel": value}}
        messages = errors_of(tmp_path, network, case.outputs, case.inputs)
        assert any(f"`{path}`" in x and "`novel`" in x for x in messages)


def test_an_option_that_a_translation_forgets_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(TRANSLATORS, "cumsum", lambda given: given.input())
    (message,) = errors_of(tmp_path, {"output": layer("cumsum", reverse=False)})
    assert "cannot be imported with `reverse`" in message


def test_an_unknown_option_deep_in_a_loss_is_named(tmp_path):
    output = scored(loss="ctc", loss_opts={"ctc_opts": {"novel": 0}})
    (message,) = warnings_of(tmp_path, {"output": output})
    assert "`novel` in `ctc_opts`" in message


@pytest.mark.parametrize("name", ["param_dropout", "param_variational_noise"])
def test_a_setting_that_is_left_out_is_named(tmp_path, name):
    source = tmp_path / "net.json"
    document = {"extern_data": AUDIO, "network": {"output": linear()}, name: 0.1}
    source.write_text(json.dumps(document))
    (warning,) = import_network(source).warnings
    assert warning.message.startswith(f"`{name}`: ")


def test_a_loop_that_only_repeats_its_target_is_refused(tmp_path):
    choice = layer("choice", "scores", target="classes", beam_size=2, search=False)
    unit = {"scores": linear("prev:output", 5), "output": choice}
    (message,) = errors_of(tmp_path, {"output": loop(unit, target="classes")})
    assert "only repeats its target" in message


def test_lstmblock_takes_the_variables_of_tensorflow_s_cell(tmp_path, monkeypatch):
    pytest.importorskip("tensorflow")
    monkeypatch.chdir(tmp_path)
    found = imported(tmp_path, {"output": layer("rec", unit="lstmblock", n_out=1)})
    kernel = np.arange(28).reshape(7, 4)
    save_checkpoint(
        output__rec__lstm_cell__kernel=kernel, output__rec__lstm_cell__bias=[1, 2, 3, 4]
    )
    weights = convert_checkpoint(found, "model").weights
    gates = [0, 2, 1, 3]  # TensorFlow has the candidate before the forget gate
    np.testing.assert_array_equal(weights["output.weight"], kernel[:6, gates])
    np.testing.assert_array_equal(weights["output.recurrent_weight"], kernel[6:, gates])
    np.testing.assert_array_equal(weights["output.bias"], [1, 3, 2, 4])


@pytest.mark.parametrize(
    "network, words",
    [
        (
            {
                "labels": linear("data:classes"),
                "output": layer("copy", ["labels", "data"]),
            },
            "pairs the frames of two inputs",
        ),
        (
            {
                "output": loop(
                    {"output": layer("cumsum", "data:source", axis=1)}, "data"
                )
            },
            "its axis is a number",
        ),
        (
            {
                "output": loop(
                    {"output": linear("data:source")}, "data", name_scope="", L2=0.1
                )
            },
            "with an empty `name_scope`",
        ),
    ],
)
def test_what_depends_on_returnn_s_inner_workings_is_named(tmp_path, network, words):
    (message,) = warnings_of(tmp_path, network)
    assert words in message


def test_the_last_state_of_a_cell_with_further_axes_is_refused(tmp_path):
    network = {
        "grid": layer("split_dims", axis="F", dims=(2, 3)),
        "cell": layer("rec", "grid", unit="gru", n_out=4, axis="dim:2"),
        "output": layer("get_last_hidden_state", "cell", n_out=4),
    }
    (message,) = errors_of(tmp_path, network)
    assert "merges the further axes" in message


@pytest.mark.parametrize(
    "output, words",
    [
        (layer("rec", "grid", unit="gru", n_out=4, axis="dim:3"), "along the features"),
        (
            layer("self_attention", "grid", num_heads=1, total_key_dim=2, n_out=2),
            "no further axes",
        ),
    ],
)
def test_axes_that_returnn_would_mix_up_are_refused(tmp_path, output, words):
    grid = layer("split_dims", axis="F", dims=(2, 3))
    (message,) = errors_of(tmp_path, {"grid": grid, "output": output})
    assert words in message
