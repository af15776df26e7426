"""A printed tree means what the tree does."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from codegen.pycode.build import (
    attribute,
    call,
    infix,
    literal,
    prefix,
    subscript,
    tree,
)

SYMBOLS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", "<", "==", ">="]


def combined(parts):
    """Each strategy gives a tree, and source for it with brackets around every part."""
    return st.one_of(
        st.builds(
            lambda a, symbol, b: (
                infix(a[0], symbol, b[0]),
                f"({a[1]}){symbol}({b[1]})",
            ),
            parts,
            st.sampled_from(SYMBOLS),
            parts,
        ),
        st.builds(
            lambda symbol, a: (prefix(symbol, a[0]), f"{symbol}({a[1]})"),
            st.sampled_from("-~"),
            parts,
        ),
        st.builds(
            lambda a, b: (subscript(a[0], b[0]), f"({a[1]})[{b[1]}]"), parts, parts
        ),
        st.builds(lambda a: (attribute(call("f", a[0]), "b"), f"f({a[1]}).b"), parts),
    )


NUMBERS = st.sampled_from([2, -3, 0.5, -1e-7]).map(lambda n: (tree(n), repr(n)))
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300),
    lambda items: st.lists(items)
    | st.lists(items).map(tuple)
    | st.dictionaries(st.text(), items),
)


@given(st.recursive(NUMBERS, combined))
def test_brackets_stand_wherever_they_are_needed(pair):
    code, bracketed = pair
    assert ast.dump(ast.parse(code.text())) == ast.dump(ast.parse(bracketed))


@given(PLAIN)
def test_a_plain_value_is_read_back_as_itself(value):
    assert repr(ast.literal_eval(literal(value))) == repr(value)
