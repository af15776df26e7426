"""What PyTorch's users do with any model works with every class."""

import copy
import functools

import numpy as np
import pytest
import torch

from tests.conformance.batches import Batches
from tests.conformance.entry import LossEntry, all_entries, all_loss_entries
from tests.helpers.models import build, load_text
from tests.helpers.torch_models import DEVICE, as_tensors

ENTRIES = {e.name: e for e in (*all_entries(), *all_loss_entries()) if e.in_torch}
each_entry = pytest.mark.parametrize("name", ENTRIES)


@functools.cache
def generated(name):
    return build(ENTRIES[name].spec, target="torch")


@functools.cache
def reads_values(name):
    """Whether its call has a loop or a row-wise branch, whose shapes follow values."""
    source = load_text(ENTRIES[name].spec).render("torch")
    call = source[source.index("class Model") : source.index("class Initializer")]
    return any(word in call for word in ("Loop(", "Rows("))


def new_model(name):
    return generated(name).Model().to(DEVICE).eval()


def batch_of(name, rows=slice(None), spare=2):
    batches = Batches(ENTRIES[name])
    return as_tensors(batches.arguments(batches.rows[rows], spare))


def results(model, name, batch):
    if not isinstance(ENTRIES[name], LossEntry):
        return model(**batch)
    return {key: loss.total for key, loss in model.losses(**batch).items()}


def with_gradients(batch):
    return {
        k: x.clone().requires_grad_(x.is_floating_point()) for k, x in batch.items()
    }


def backward(found):
    terms = [y.float().sin().sum() for y in found.values() if y.requires_grad]
    if terms:
        sum(terms).backward()


def assert_same(found, expected, tolerance=1e-4):
    torch.testing.assert_close(
        found, expected, rtol=tolerance, atol=tolerance, check_dtype=False
    )


@each_entry
def test_a_copy_in_double_gives_the_same_in_float64(name):
    model, batch = new_model(name), batch_of(name)
    found = results(copy.deepcopy(model).double(), name, batch)
    expected = results(model, name, batch)
    assert_same(found, expected)
    for key, y in expected.items():
        assert found[key].dtype == (torch.float64 if y.is_floating_point() else y.dtype)


@each_entry
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast_trains_with_losses_in_float32(name, dtype):
    model, batch = new_model(name), with_gradients(batch_of(name))
    expected = results(model, name, batch)
    with torch.autocast(DEVICE, dtype):
        found = results(model, name, batch)
        trained = results(model.train(), name, batch)
    assert_same(found, expected, 0.1)
    if isinstance(ENTRIES[name], LossEntry):
        assert {total.dtype for total in found.values()} == {torch.float32}
    backward(trained)
    for x in (*model.parameters(), *batch.values()):
        assert x.grad is None or x.grad.isfinite().all()
    assert all(x.dtype == torch.float32 for x in model.state_dict().values())


@each_entry
def test_no_tensor_stays_on_the_cpu(name):
    """Most operations refuse to mix the meta device with another."""
    if name == "ctc" or reads_values(name):
        pytest.skip("it needs values")
    batch = batch_of(name)
    expected = results(new_model(name), name, batch)
    found = results(new_model(name).to("meta").train(), name, batch)
    assert {y.device.type for y in found.values()} == {"meta"}
    assert [y.shape for y in found.values()] == [y.shape for y in expected.values()]


def traceable(*in_ci):
    """Tracing takes seconds, so all are slow, and CI runs only some."""
    names = [name for name, e in ENTRIES.items() if not isinstance(e, LossEntry)]
    marks = {name: [pytest.mark.each_class] * (name in in_ci) for name in names}
    cases = [pytest.param(x, marks=[pytest.mark.slow, *marks[x]]) for x in names]
    return pytest.mark.parametrize("name", cases)


def other_batch(name):
    """With another batch size, and other padded sizes."""
    return batch_of(name, slice(3), spare=5)


@traceable()
def test_it_compiles_as_one_graph(name):
    if reads_values(name):
        pytest.skip("it has a loop or a row-wise branch")
    torch.compiler.reset()
    model = new_model(name)
    compile_it = functools.partial(torch.compile, dynamic=True, backend="aot_eager")
    is_recurrent = any(hasattr(x, "recurrent_weight") for x in model.modules())
    if is_recurrent:  # which is one graph only without gradients
        with torch.no_grad():
            batch = batch_of(name)
            assert_same(compile_it(model, fullgraph=True)(**batch), model(**batch))
    compiled = compile_it(model, fullgraph=not is_recurrent)
    for batch in batch_of(name), other_batch(name):
        ours, theirs = with_gradients(batch), with_gradients(batch)
        found, expected = compiled(**ours), model(**theirs)
        assert_same(found, expected)
        backward(found)
        backward(expected)
        for key, x in theirs.items():
            assert x.grad is None or np.allclose(
                ours[key].grad, x.grad, 1e-3, 1e-4
            ), key


@traceable("conv", "lstm", "self_attention")
def test_an_exported_call_takes_other_sizes(name):
    if reads_values(name):
        pytest.skip("it has a loop or a row-wise branch")
    model, batch, batches = new_model(name), batch_of(name), Batches(ENTRIES[name])
    sizes = {
        key: [
            None if n else torch.export.Dim.DYNAMIC for n in batches.static_shape(key)
        ]
        for key in batch
    }
    exported = torch.export.export(model, (), batch, dynamic_shapes=sizes).module()
    assert_same(exported(**other_batch(name)), model(**other_batch(name)))
