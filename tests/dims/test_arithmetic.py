"""The normal form of dim arithmetic, against arithmetic on whole numbers."""

import operator

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, as_dim
from codegen.dims.dim import dynamic_dim, static_dim, windows

SIZES = {"a": 6, "b": 15}
DIMS = {name: static_dim(name, size) for name, size in SIZES.items()}
DIMS |= {name: dynamic_dim(name, BATCH) for name in ("s", "t")}
A, B, S, T = DIMS.values()
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
}

trees = st.recursive(
    st.sampled_from(list(DIMS)) | st.integers(1, 8),
    lambda trees: st.tuples(st.sampled_from(list(OPERATORS)), trees, trees),
    max_leaves=8,
)
lengths = st.fixed_dictionaries({"s": st.integers(0, 40), "t": st.integers(0, 40)})


def evaluate(tree, values):
    """A tree's dim, and its value by plain arithmetic, in which lengths stop at zero."""
    if not isinstance(tree, tuple):
        return DIMS.get(tree) or as_dim(tree), values.get(tree, tree)
    (left, x), (right, y) = (evaluate(operand, values) for operand in tree[1:])
    try:
        dim = OPERATORS[tree[0]](left, right)
    except Mistake:
        assert right.is_dynamic and tree[0] == "//" or min(x, y) < 0 or y == 0
        return left, x
    value = OPERATORS[tree[0]](x, y)
    return dim, max(value, 0) if dim.is_dynamic else value


@settings(max_examples=500)
@given(trees, lengths)
@example(("-", ("//", ("+", "t", ("-", 8, "a")), 2), 4), {"s": 0, "t": 0})
@example(("+", "t", ("-", "a", "b")), {"s": 0, "t": 3})
def test_the_normal_form_has_the_value_of_the_arithmetic(tree, lengths):
    values = SIZES | lengths
    dim, expected = evaluate(tree, values)
    assert eval(dim.expression, {}, values) == expected
    assert dim.size == (None if dim.is_dynamic else expected)


@given(trees, trees, trees)
def test_sums_and_products_obey_the_usual_laws(one, two, three):
    values = SIZES | {"s": 1, "t": 1}
    dims = [evaluate(tree, values)[0] for tree in (one, two, three)]
    x, y, z = (A if dim.is_static and dim.size < 0 else dim for dim in dims)
    assert (x + y, x * y, x + x) == (y + x, y * x, x * 2)
    assert ((x + y) + z, x * (y + z)) == (x + (y + z), x * y + x * z)


@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 6), st.integers(0, 20))
def test_windows_counts_the_windows_that_fit(extent, stride, padding, length):
    count = len(range(0, length + padding - extent + 1, stride))
    assert eval(windows(T, extent, stride, padding).expression, {"t": length}) == count


def test_equal_arithmetic_gives_equal_dims():
    assert T // 2 // 2 == T // 4 == T * 2 // 8
    assert ((T + 1) // 2 + 1) // 2 == (T + 3) // 4
    assert T - 1 - 2 == T - 3
    assert (T + 2 - 2, T * 3 // 3, A * B / B, A / 2 * 2) == (T, T, A, A)


def test_different_arithmetic_gives_different_dims():
    assert T // 2 * 2 != T
    assert T - 2 + 2 != T
    assert A * 5 != B * 2
    assert static_dim("c", 6) != A
    assert S != T


def test_a_dim_cannot_be_changed():
    with pytest.raises(AttributeError):
        A.size = 7


@pytest.mark.parametrize(
    "compute",
    [lambda: A / 4, lambda: T / 2, lambda: A // T, lambda: BATCH + 1, lambda: T * -1],
)
def test_arithmetic_without_a_meaning_is_refused(compute):
    with pytest.raises(Mistake):
        compute()
