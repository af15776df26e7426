"""What recipes are made of: lists of values, and options that several classes share.

Values are drawn blindly. Those that RETURNN or the importer refuses are drawn again, so
nothing here knows about axes. A value may be a function of the `Draw`.
"""

from tests.returnn.importer.case import layer
from tests.returnn.importer.net.formulas import formula

AXES = ["T", "T", "F", "F", 1, 2, -1, -2, "s:0", "s:-1", "static:0", "dim:3", "dim:4"]
SOME_AXES = [
    *AXES,
    *"static spatial except_batch except_time spatial_except_time dynamic TF".split(),
    *(["F", "T"], ["T", "static:0"], ["dim:4", "dim:3"], ["dim:3", "dim:4"]),
]
FLAG = [True, False]
SIZE = [1, 3, 4, 4, 6]
INIT = ["glorot_normal", "random_normal_initializer(stddev=0.1)", 0.5]
ACTIVATION = [None, "relu", "tanh", "sigmoid", "exp", "softmax", "log_softmax", "gelu"]
KINDS = """add sub mul truediv floordiv mod average maximum minimum squared_difference
logical_and logical_or""".split()
COMPARISONS = "equal not_equal less less_equal greater greater_equal logical_or".split()
REDUCTIONS = "sum mean avg max min logsumexp any all argmax argmin".split()
ACTIVATIONS = """mish gelu2 gelu3 neg identity 2*sigmoid -relu 1-tanh relu+tanh
softmax log_softmax safe_log leaky_relu swish square""".split()


def source(draw):
    return draw.source()


def sources(*counts):
    return [lambda draw, n=n: [draw.source() for _ in range(n)] for n in counts]


def made(class_name, **fixed):
    """The name of a further layer, with these options and random others."""
    return lambda draw: draw.helper(class_name, **fixed)


def exactly(class_name, given=source, **options):
    """The name of a further layer, with these options alone."""
    return lambda draw: draw.add(layer(class_name, draw.value(given), **options))


def labels(draw):
    return draw.outer("data:classes")


def position(draw):
    """Whole numbers from 0 to 2, with the batch axis and maybe others."""
    x = draw.source()
    if draw.chance(0.7):
        x = draw.add(layer("reduce", x, mode="mean", axes="spatial"))
    x = draw.add(layer("linear", x, n_out=3, activation=None))
    x = draw.add(layer("reduce", x, mode="argmax", axes="F"))
    return draw.add(layer("reinterpret_data", x, set_sparse=False))


def constant(*values):
    return [exactly("constant", [], value=value) for value in values]


condition = exactly("compare", kind="greater", value=0.1)
narrow = exactly("linear", n_out=4, activation=None)
weights = exactly("softmax_over_spatial", made("linear", activation=None))


class Recipe:
    """Options whose names end in `_` are always given, and the others at times."""

    def __init__(self, *bases, **options):
        self.options = {k: x for base in bases for k, x in base.options.items()}
        self.needed = {name for base in bases for name in base.needed}
        self.options |= {name.rstrip("_"): x for name, x in options.items()}
        self.needed |= {name[:-1] for name in options if name.endswith("_")}


BATCH_NORM = Recipe(
    update_sample_only_in_training_=[True],
    masked_time_=[True, True, False],
    delay_sample_update=FLAG,
    force_sample=FLAG,
    use_std=FLAG,
    use_shift=FLAG,
    momentum=[0.1, 0.7],
    epsilon=[1e-5, 0.2],
    param_version=[0, 1, 2],
)
OUT_TYPE = Recipe(
    dim=SIZE,
    shape=[[None, 4], [4, None], [None, 3, 4], [None, 4, 3], [None], [4]],
    sparse=FLAG,
    batch_dim_axis=[0, 1],
    time_dim_axis=[0, 1, 2, None],
    feature_dim_axis=[1, 2, -1],
)
# Every layer may have these, but few are given one.
COMMON = Recipe(
    batch_norm=[BATCH_NORM],
    out_type=[OUT_TYPE],
    n_out=SIZE,
    L2=[0.1],
    trainable=FLAG,
    name_scope=["elsewhere", ""],
    reuse_params=[source],
    size_target=["classes"],
    initial_output=[0, 1, 0.5, "zeros", "ones", "var"],
)
NO_SOURCE = Recipe(from_=[[]])
ONE = Recipe(from_=[source])
# Dropout is off in the comparison, so these must not change a result.
DROPOUT = Recipe(
    dropout=[0.0, lambda draw: draw.rate],
    dropout_noise_shape=[{"*": None}, {"T": 1}],
    dropout_axis=["F", "T"],
    dropout_on_forward=[False],
)
JOINED = Recipe(DROPOUT, from_=[source, source, source, *sources(2)])
WEIGHTED = Recipe(L2=[0.0, 0.1], trainable=[True, True, False])
DENSE = Recipe(
    JOINED,
    WEIGHTED,
    n_out_=SIZE,
    activation_=ACTIVATION,
    with_bias=FLAG,
    forward_weights_init=INIT,
    bias_init=INIT,
)
SHARING = [
    source,
    Recipe(reuse_layer_=[source], auto_create_missing=FLAG),
    Recipe(map_=[Recipe(W_=[source, Recipe(reuse_layer_=[source])], b_=[None])]),
]
LINEAR = Recipe(
    DENSE,
    from_=[source, source, source, labels, *sources(2)],
    use_transposed_weights=FLAG,
    reuse_params=SHARING,
    target=["classes", "wanted"],
)
WINDOWED = Recipe(
    in_spatial_dims=[["T"], ["dim:3"], ["T", "dim:3"], ["dim:3", "T"]],
    strides=[1, 2, 3, [2], [2, 1], [1, 2]],
    use_time_mask=FLAG,
)
WINDOWS = [[1], [2], [3], [4], [5], [3, 2], [2, 3], [1, 3]]
PADDING = ["same", "SAME", "valid", "same_static", "same_static", 1, [2], [1, 0]]
WINDOW_MASK = Recipe(
    axis=AXES,
    start=[position, *constant(1)],
    window_start=[position, 1, *constant(0, 2)],
    window_size=[2, 3, *constant(2)],
)
COMBINE = Recipe(
    WEIGHTED,
    from_=sources(1, 2, 2, 3),
    with_bias=FLAG,
    activation=ACTIVATION,
)
EVAL = Recipe(COMBINE, from_=sources(1, 2), eval_=[formula], eval_locals_=[{"w": 0.3}])
AXIS_OR_AXES = Recipe(JOINED, axis=AXES, axes=SOME_AXES)
COMMON_ATTENTION = Recipe(
    JOINED,
    from_=[narrow],
    base_=[lambda draw: draw.outer("data")],
    base_ctx_=[lambda draw: draw.outer_layer("linear", n_out=4, activation=None)],
    energy_factor=[0.5],
)
RELATIVE = Recipe(
    ONE,
    WEIGHTED,
    n_out_=[2],
    clipping=[1, 3],
    query_offset=[0],
    fixed=FLAG,
    forward_weights_init=INIT,
)

ACTIVATED = Recipe(activation=["tanh", "relu"])
NATIVE = Recipe(rec_weight_dropout=[0.0], forget_bias=[0.0])
STANDARD = Recipe(
    ACTIVATED,
    forget_bias=[0.0, 0.5],
    num_proj=[3],
    proj_clip=[0.2],
    cell_clip=[0.3],
    use_peepholes=FLAG,
)
# The `unit_opts` of each cell.
CELLS = {
    "basiclstm": Recipe(ACTIVATED, forget_bias=[0.0, 0.5]),
    "standardlstm": STANDARD,
    "gru": ACTIVATED,
    "basicrnn": ACTIVATED,
    "zoneoutlstm": Recipe(
        zoneout_factor_cell=[lambda draw: draw.rate],
        zoneout_factor_output=[0.0, lambda draw: draw.rate],
        use_zoneout_output=FLAG,
    ),
    "layernormvariantslstm": Recipe(
        ACTIVATED,
        **dict.fromkeys("global_norm global_norm_joined per_gate_norm".split(), FLAG),
        **dict.fromkeys("cell_norm cell_norm_in_output hidden_norm".split(), FLAG),
        with_concat=FLAG,
        forget_bias=[0.0, 0.5],
        variance_epsilon=[0.1],
        dropout=[lambda draw: draw.rate],
        dropout_h=[lambda draw: draw.rate],
    ),
}
NATIVE_CELLS = {
    **dict.fromkeys("lstm lstmp nativelstm nativelstm2 vanillalstm".split(), NATIVE),
    "nativelstmlowmem": Recipe(),
    "lstmblock": Recipe(forget_bias=[0.0, 0.5]),
}
CELL = Recipe(
    JOINED,
    WEIGHTED,
    unit_=[lambda draw: draw.cell()],
    unit_opts_=[lambda draw: draw.cell_options()],
    n_out_=[3, 4],
    initial_state=["zeros", "ones", "var", 0, 1, {"c": "var", "h": 0}, [1, 0]],
)
RECURRENT = Recipe(
    CELL,
    direction=[1, -1],
    axis=["T", "dim:3"],
    sampling=[1],
    input_projection=[True],
    forward_weights_init=INIT,
    recurrent_weights_init=INIT,
    bias_init=INIT,
)
