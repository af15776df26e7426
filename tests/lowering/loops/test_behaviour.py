"""What a reference cannot show: random draws, run-time errors, and what is moved."""

import re

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, in_mode, load_text

each_form = pytest.mark.parametrize("optimize", [True, False], ids=["fast", "plain"])
ONES = np.ones([2, 6, 64], np.float32)


def spec(*layers, head=("axis: time",)):
    return "\n".join(
        [
            "dims: {time: dynamic, other: dynamic, feature: 64}",
            "inputs:",
            "  x: {shape: [batch, time, feature]}",
            "  y: {shape: [batch, other, feature]}",
            "network:",
            "  gain: {class: variable, shape: [feature]}",
            "  output:",
            *(f"    {line}" for line in ("class: rec", *head, "network:")),
            *(f"      {layer}" for layer in layers),
        ]
    )


def step_function(source):
    return re.search(r"def output_step\(.*?\n +return .*?\n", source, re.S)[0]


@each_form
@pytest.mark.parametrize(
    "noisy",
    [
        "dropout(last(x), rate=0.5)",
        "dropout(rec_unstack(x), rate=0.5, axes=[feature])",
        "dropout(last(x) + 0 * prev:output, rate=0.5)",
    ],
)
def test_dropout_draws_anew_at_each_step(noisy, optimize):
    model = build(spec(f"output: {noisy}"), optimize=optimize).Model()
    found = model(x=ONES, x_lens=[6, 6], training=True)["output"].numpy()
    assert set(found.ravel()) == {0, 2}
    assert len(np.unique(found.reshape(12, 64), axis=0)) == 12


@each_form
def test_all_rows_share_the_draw_of_a_tensor_without_batch(optimize):
    text = spec("output: dropout(0 * gain + 1, rate=0.5)")
    model = build(text, optimize=optimize).Model()
    found = model(x=ONES, x_lens=[6, 6], training=True)["output"].numpy()
    np.testing.assert_array_equal(found[0], found[1])
    assert len(np.unique(found[0], axis=0)) == 6


@each_form
def test_batch_norm_takes_the_statistics_of_each_step_s_running_rows(optimize):
    text = spec("output: {class: batch_norm, from: rec_unstack(x)}")
    x = np.random.default_rng(0).normal(size=[4, 3, 64]).astype(np.float32)
    lens = np.array([3, 2, 3, 3])
    model = build(text, optimize=optimize).Model()
    found = model(x=x, x_lens=lens, training=True)["output"].numpy()
    for step in range(3):
        rows = x[step < lens, step]
        expected = (rows - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-5)
        np.testing.assert_allclose(found[step < lens, step], expected, atol=1e-3)


@each_form
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_shorter_input_without_fill_is_an_error_that_names_the_layer(mode, optimize):
    text = spec("y_t: rec_unstack(y, axis=other)", "output: prev:output + y_t")
    model = build(text, optimize=optimize).Model()
    run = in_mode(
        mode,
        lambda lens: model(x=ONES, x_lens=[4, 0], y=ONES, y_lens=lens)["output"],
        [tf.TensorSpec([None], tf.int32)],
        autograph=False,
    )
    assert run([4, 0])[0, :, 0].numpy().tolist() == [1, 2, 3, 4, 0, 0]
    with pytest.raises(
        (ValueError, tf.errors.InvalidArgumentError),
        match="output.y_t: other is shorter than the loop",
    ):
        run([3, 6])


@each_form
def test_a_row_without_outer_steps_reads_nothing_in_an_inner_loop(optimize):
    inner = "{class: rec, axis: other, network: {output: 'rec_unstack(x, axis=time)'}}"
    model = build(spec(f"output: {inner}"), optimize=optimize).Model()
    found = model(x=ONES, x_lens=[3, 0], y=ONES, y_lens=[2, 2])["output"]
    assert found.numpy().sum((1, 2, 3)).tolist() == [3 * 2 * 64, 0]


DECODER = [
    "key: {class: linear, from: last(y), out_dim: feature}",
    "early: {class: linear, from: 'rec_unstack(x, axis=time)', out_dim: feature}",
    "h: tanh(prev:h + key + early)",
    "unread: 2 * h",
    "output: {class: linear, from: h, out_dim: feature}",
]


def test_only_the_cycle_stays_and_a_comment_says_so():
    source = load_text(spec(*DECODER)).render()
    assert "self." not in step_function(source)
    assert step_function(source).endswith('return {"h": h}\n')
    assert re.findall(r"#   (.*)", source) == [
        "Once, before it: key.",
        "For all steps, before it: early.",
        "For all steps, after it: output.",
    ]


def test_without_the_optimiser_all_stays():
    source = load_text(spec(*DECODER)).render(optimize=False)
    assert step_function(source).count("self.") == 3
    assert "Moved out" not in source


def test_what_the_end_does_not_need_runs_after_the_loop():
    head = ("end: reduce_sum(h) > 0", "max_steps: length(x)")
    source = load_text(spec(*DECODER, head=head)).render()
    assert re.findall(r"self\.(\w+)", step_function(source)) == ["output_early"]
    assert "For all steps, after it: output." in source
