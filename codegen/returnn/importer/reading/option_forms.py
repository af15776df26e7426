"""The form that each option of a net dict must have.

A net dict has no schema, so any option may hold any value. A translation gets only
values that have passed here. Flags, axes and names of layers have no entry: anything
is true or false, and the other two are checked where they are looked up.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.dim_tags import is_dim

T = TypeVar("T")
_LARGEST = 2**31 - 1  # TensorFlow's sizes are int32
MOST_AXES = 32


class Form(NamedTuple):
    words: str
    fits: Callable[[Any], bool]

    def check(self, name: str, value: T) -> T:
        if not self.fits(value):
            raise Unsupported(f"its `{name}` must be {self.words}")
        return value


def _whole(words: str, least: int, most: int = _LARGEST) -> Form:
    return Form(words, lambda x: isinstance(x, int) and least <= x <= most)


def _either(*forms: Form) -> Form:
    words = ", or ".join(form.words for form in forms)
    return Form(words, lambda x: any(form.fits(x) for form in forms))


def _list_of(item: Form, words: str, least: int = 1, most: int = _LARGEST) -> Form:
    def fits(x: Any) -> bool:
        return (
            isinstance(x, list) and least <= len(x) <= most and all(map(item.fits, x))
        )

    return Form(words, fits)


def _one_or_more(item: Form) -> Form:
    return _either(item, _list_of(item, "a list of those"))


def _mapping_to(item: Form, words: str) -> Form:
    return Form(
        words, lambda x: isinstance(x, dict) and all(map(item.fits, x.values()))
    )


def _mapping_with(**forms: Form) -> Form:
    def fits(x: Any) -> bool:
        return isinstance(x, dict) and all(
            x.get(key) is None or form.fits(x[key]) for key, form in forms.items()
        )

    parts = ", ".join(f"`{key}` is {form.words}" for key, form in forms.items())
    return Form(f"a mapping, in which {parts}", fits)


ANY = Form("anything", lambda x: True)
TEXT = Form("a text", lambda x: isinstance(x, str))
WHOLE = _whole("a whole number", -_LARGEST)
NUMBER = Form("a number", lambda x: isinstance(x, float) or WHOLE.fits(x))
POSITIVE = Form("a positive number", lambda x: NUMBER.fits(x) and x > 0)
RATE = Form("a number from 0 to below 1", lambda x: NUMBER.fits(x) and 0 <= x < 1)
MAPPING = _mapping_to(ANY, "a mapping")
SIZE = _whole("a positive whole number", 1)
COUNT = _whole("a whole number, not negative", 0)
_NONE = Form("None", lambda x: x is None)
_SIZES = _list_of(SIZE, "a list of positive whole numbers")
_PAIR = _list_of(COUNT, "a pair of those", 2, 2)
_SHAPE = _list_of(_either(SIZE, _NONE), "a list of sizes", 0, MOST_AXES)
_NAME = Form("a name", lambda x: isinstance(x, str) and x != "")
_SEQUENCE = Form("a dynamic `Dim`", lambda x: is_dim(x, "dynamic"))
_BATCH = Form("the batch", lambda x: is_dim(x, "batch"))
_ARRAY: Form = Form(
    "a number, or an array of them",
    lambda x: NUMBER.fits(x) or _list_of(_ARRAY, "").fits(x),
)

# An entry for `class.option` goes before the one for `option`.
_FORMS = {
    **dict.fromkeys("combine eval input_type key_shift kind mode".split(), TEXT),
    **dict.fromkeys("data_key max_seq_len_via padding param_name".split(), TEXT),
    **dict.fromkeys("eval_locals opts".split(), MAPPING),
    **dict.fromkeys("clipping dim factor groups n_out num_heads".split(), SIZE),
    **dict.fromkeys("num_pieces num_splits set_sparse_dim stride".split(), SIZE),
    **dict.fromkeys("total_key_dim window window_size".split(), SIZE),
    **dict.fromkeys("filter_size pool_size size_splits".split(), _SIZES),
    **dict.fromkeys("dilation_rate strides".split(), _one_or_more(SIZE)),
    **dict.fromkeys("input_split_feature_dim repeat".split(), COUNT),
    **dict.fromkeys("window_left window_right".split(), COUNT),
    **dict.fromkeys("amount enforce_batch_dim_axis increase_sparse_dim".split(), WHOLE),
    **dict.fromkeys("slice_end slice_start slice_step stack.axis".split(), WHOLE),
    **dict.fromkeys("fill_value initial_value".split(), NUMBER),
    **dict.fromkeys(
        ["softmax_over_spatial.window_size", "seq_len_mask.window_size"],
        _either(NUMBER, TEXT),
    ),
    **dict.fromkeys(
        ["conv.padding", "pool.padding"], _either(TEXT, _one_or_more(COUNT))
    ),
    **dict.fromkeys("fft_size frame_shift frame_size nr_of_filters".split(), SIZE),
    **dict.fromkeys("sampling_rate window_dim".split(), SIZE),
    **dict.fromkeys(
        "filter_perm perm".split(), _either(_list_of(ANY, "a list"), MAPPING)
    ),
    "constant.shape": _list_of(
        _either(SIZE, _SEQUENCE, _BATCH), "a list of sizes or dims", 0, MOST_AXES
    ),
    "constant.value": _ARRAY,
    "cum_concat.out_spatial_dim": _SEQUENCE,
    "dct.norm": Form("`ortho`", lambda x: x == "ortho"),
    "dct.type": _whole("1, 2, 3 or 4", 1, 4),
    "set_dim_tags": _either(
        MAPPING, _list_of(_list_of(ANY, "", 2, 2), "a list of pairs")
    ),
    "shape_deps": _either(TEXT, _list_of(TEXT, "a list of those", 0)),
    "split.out_dims": _SIZES,
    "concat.from": _list_of(_list_of(ANY, "", 2, 2), "a list of (layer, axis) pairs"),
    "dims": _list_of(
        _either(SIZE, _whole("", -1, -1), _SEQUENCE),
        "a list of sizes, or of -1",
        1,
        MOST_AXES,
    ),
    "direction": Form("1 or -1", lambda x: x in (1, -1)),
    "dropout_noise_shape": _either(_list_of(ANY, "a list", least=0), MAPPING),
    "expand_dims.axis": _either(WHOLE, TEXT),
    "initial_state": _either(NUMBER, TEXT, _list_of(ANY, "a pair", 2, 2), MAPPING),
    "input_expand_dims": _whole("a whole number up to 8", 0, 8),
    "key": _either(_whole("0, 1", 0, 1), TEXT),
    "max_seq_len": _either(COUNT, TEXT),
    "multiples": _mapping_to(SIZE, "a mapping from axes to positive whole numbers"),
    "out_type.shape": _SHAPE,
    **dict.fromkeys("batch_dim_axis feature_dim_axis time_dim_axis".split(), WHOLE),
    "output_padding": _one_or_more(_either(COUNT, _NONE)),
    "pad.padding": _either(COUNT, _one_or_more(_PAIR)),
    "remove_padding": _one_or_more(COUNT),
    "resize.factor": POSITIVE,
    "reuse_params": _either(TEXT, _mapping_with(map=MAPPING)),
    "set_axes": MAPPING,
    "shape": _list_of(SIZE, "a list of positive whole numbers", 0, MOST_AXES),
    "switch_axes": _either(TEXT, _list_of(_NAME, "a list of axes")),
    "target": _one_or_more(TEXT),
}


def form_of(class_name: Any, option: str) -> Form:
    own = f"{str(class_name).lower()}.{option}"
    return _FORMS.get(own, _FORMS.get(option, ANY))


def python_in(value: Any) -> str | None:
    """The name of a Python object that an option holds."""
    if isinstance(value, dict) and "$python" in value:
        return str(value["$python"])
    items = value.values() if isinstance(value, dict) else value
    found = map(python_in, items) if isinstance(value, dict | list) else ()
    return next((name for name in found if name is not None), None)
