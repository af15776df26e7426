"""For each class that the importer takes, the values that a random net gives its options.

Values are drawn blindly. Those that RETURNN or the importer refuses are drawn again, so
nothing here knows about axes. A value may be a function of the `Draw`.
"""

from tests.importer.case import layer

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
# What the functions of `FORMULAS` are called with, in the place of `{}`.
FUNCTIONS = """tf.abs tf.math.ceil tf.cos tf.nn.elu tf.exp tf.floor gelu tf.nn.gelu
tf.math.log_sigmoid tf.nn.relu tf.nn.relu6 tf.round tf.nn.selu tf.sigmoid tf.sign tf.sin
tf.nn.softplus tf.nn.softsign tf.square tf.stop_gradient tf.nn.swish tf.nn.silu tf.tanh
tf.negative tf.math.expm1 tf.identity tf.convert_to_tensor tf.zeros_like tf.ones_like
tf.nn.leaky_relu tf.nn.softmax tf.nn.log_softmax safe_log safe_exp""".split()
ACTIVATIONS = """mish gelu2 gelu3 neg identity 2*sigmoid -relu 1-tanh relu+tanh
softmax log_softmax safe_log leaky_relu swish square""".split()
FORMULAS = [
    *(
        f"tf.math.{f}(tf.abs(X) + 0.5)"
        for f in "log log1p sqrt rsqrt reciprocal".split()
    ),
    *(
        f"tf.math.{f}(X, Y)"
        for f in "add subtract multiply maximum minimum squared_difference".split()
    ),
    *(
        f"tf.math.{f}(X, tf.abs(Y) + 0.5)"
        for f in "divide truediv floordiv mod floormod".split()
    ),
    *(
        f"where_bc(tf.math.{f}(X, Y), X, 0.5)"
        for f in "equal not_equal less less_equal greater greater_equal".split()
    ),
    *(
        f"X + tf.reduce_{f}(Y, axis=AXIS, keepdims=True)"
        for f in "sum mean max min logsumexp".split()
    ),
    *(
        f"X * tf.cast(tf.reduce_{f}(Y > 0, axis=AXIS, keepdims=True), tf.float32)"
        for f in ("any", "all")
    ),
    *(f"tf.nn.{f}(X, axis=AXIS)" for f in "softmax log_softmax l2_normalize".split()),
    "tf.pow(tf.abs(X) + 0.5, Y) - X ** 2",
    "-(X - Y) / -2 - X // 0.7 + Y % 0.7",
    "tf.add_n([X, X * w]) + tf.constant(2.0) * numpy.pi",
    "tf.where(tf.logical_and(X > 0, tf.logical_not(X > 1)), X, -X)",
    "where_bc(tf.logical_or(X > 1, ~(Y > 0) & (X < 0)), 1.0, Y)",
    "tf_compat.v1.to_float(tf_compat.v1.to_int32(3 * X))",
    "tf.cast(tf_compat.v1.div(tf.cast(5 * X, 'int32'), 2), 'float32')",
    "tf.clip_by_value(X, -0.3, 0.4)",
    "tf.clip_by_value(X, -tf.abs(X) / 2, 0.4)",
    "clip_by_value_with_identity_grad(X, -0.3, 0.4)",
    "safe_log(X, eps=0.3)",
    "safe_log(X, 0.3, use_fake_grad=False)",
    "safe_exp(X, eps=0.5)",
    "tf.nn.leaky_relu(X, alpha=0.4) + tf.nn.gelu(Y, approximate=True)",
]


def formula(draw):
    def term():
        text = draw.pick(["source(0)", "source(0)", "source(1)"])
        if draw.chance(0.15):
            option = draw.pick(["auto_convert=False", "enforce_batch_major=True"])
            text = f"{text[:-1]}, {option})"
        return f"{draw.pick(FUNCTIONS)}({text})" if draw.chance(0.4) else text

    text = draw.pick([*FORMULAS, *["X", "X * Y"] * 6])
    text = text.replace("AXIS", str(draw.pick([1, 2, -1, -2])))
    return text.replace("X", term()).replace("Y", term())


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
    ONE, WEIGHTED, n_out_=[2], clipping=[1, 3], fixed=FLAG, forward_weights_init=INIT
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

LAYERS = {
    **dict.fromkeys(["linear", "hidden", "forward", "softmax"], LINEAR),
    **dict.fromkeys(["copy", "dropout", "identity"], JOINED),
    **dict.fromkeys(
        ["print", "hdf_dump", "tikhonov_regularization", "synthetic_gradient"], JOINED
    ),
    "source": Recipe(NO_SOURCE, data_key=["data", "classes"]),
    "variable": Recipe(
        NO_SOURCE,
        WEIGHTED,
        shape_=[[], [4], [3, 4], [1, 4]],
        dtype=["float32"],
        init=INIT,
        param_name=["own"],
        add_batch_axis=FLAG,
        add_time_axis=FLAG,
    ),
    "accumulate_mean": Recipe(
        JOINED,
        exp_average_=[0.1],
        axes=["bt", ["b", "spatial"]],
        initial_value=[0.5],
        is_prob_distribution=FLAG,
    ),
    "elemwise_prod": Recipe(JOINED, WEIGHTED, axes_=SOME_AXES),
    "weighted_sum": Recipe(
        JOINED,
        WEIGHTED,
        axes_=SOME_AXES,
        size=[[3], [4], [3, 4]],
        padding=["valid"],
        keep_dims=FLAG,
    ),
    "activation": Recipe(
        JOINED, activation_=ACTIVATIONS + ACTIVATION, opts=[{}, {"alpha": 0.4}]
    ),
    "scaled_grad": Recipe(JOINED, scale_=[0.0, -1.0, 0.3]),
    "cast": Recipe(
        JOINED,
        from_=[source, labels, condition],
        dtype_=["float32", "int32", "int64", "bool"],
    ),
    "combine": Recipe(
        COMBINE, kind_=KINDS + ["eval"], eval=[formula], eval_locals=[{}]
    ),
    "eval": Recipe(EVAL, kind=["eval"]),
    "compare": Recipe(
        from_=[*sources(1, 2, 3), labels], kind=COMPARISONS, value=[0, 0.1, 2]
    ),
    "switch": Recipe(
        NO_SOURCE,
        condition_=[condition, condition, condition, True, False],
        true_from_=[source, source, 0.5, 0.0],
        false_from_=[source, source, -1.0],
    ),
    "constant": Recipe(
        NO_SOURCE,
        value=[0, 2, 0.5, True],
        dtype=["float32", "int32", "bool"],
        shape=[[4], [3, 4]],
        with_batch_dim=FLAG,
    ),
    "train_flag": NO_SOURCE,
    "gating": Recipe(JOINED, activation_=ACTIVATION, gate_activation=ACTIVATION),
    "reduce_out": Recipe(JOINED, mode_=["max", "sum", "mean"], num_pieces_=[1, 2, 3]),
    "layer_norm": Recipe(JOINED, WEIGHTED, epsilon=[0.2]),
    "norm": Recipe(
        AXIS_OR_AXES,
        WEIGHTED,
        param_shape=["F", "static", "dim:3", ["dim:4", "dim:3"]],
        scale=FLAG,
        bias=FLAG,
        epsilon=[0.2],
    ),
    "math_norm": Recipe(AXIS_OR_AXES, p_=[1, 2, 3], keep_dims=FLAG),
    "batch_norm": Recipe(JOINED, WEIGHTED, BATCH_NORM, axes=["F"]),
    "conv": Recipe(
        DENSE,
        WINDOWED,
        filter_size_=WINDOWS,
        padding_=PADDING,
        dilation_rate=[1, 2, [2, 1]],
        groups=[1, 2],
        input_expand_dims=[0, 1],
        input_add_feature_dim=FLAG,
        input_split_feature_dim=[2],
        auto_use_channel_first=FLAG,
    ),
    "pool": Recipe(
        JOINED,
        WINDOWED,
        mode_=["max", "avg"],
        pool_size_=WINDOWS,
        padding=PADDING,
        dilation_rate=[1],
        use_channel_first=FLAG,
    ),
    "transposed_conv": Recipe(
        DENSE,
        WINDOWED,
        filter_size_=WINDOWS,
        padding=["same", "valid"],
        remove_padding=[0, 1, [1, 0]],
        output_padding=[0, 1, [None, 1]],
    ),
    "softmax_over_spatial": Recipe(
        JOINED, WINDOW_MASK, energy_factor=[0.5], use_time_mask=FLAG, log_space=FLAG
    ),
    "seq_len_mask": Recipe(JOINED, WINDOW_MASK, mask_value_=[0.0, -2.0]),
    "dot": Recipe(
        from_=sources(2),
        reduce=SOME_AXES,
        **dict.fromkeys(["red1", "red2"], ["F", "F", "T", -1, "dim:3", "static"]),
        **dict.fromkeys(["var1", "var2"], ["T", "T?", "F", [], "auto", "dim:3", -2]),
        add_var2_if_empty=FLAG,
        use_mask=FLAG,
    ),
    "generic_attention": Recipe(
        NO_SOURCE, weights_=[weights], base_=[source], auto_squeeze=FLAG
    ),
    "dot_attention": COMMON_ATTENTION,
    "concat_attention": Recipe(COMMON_ATTENTION, WEIGHTED),
    "self_attention": Recipe(
        JOINED,
        WEIGHTED,
        num_heads_=[1, 2, 2],
        total_key_dim_=[4],
        n_out_=[4],
        attention_left_only=FLAG,
        attention_dropout=[lambda draw: draw.rate],
        key_shift=[made("relative_positional_encoding")],
        forward_weights_init=INIT,
        initial_state=["zeros"],
    ),
    "relative_positional_encoding": RELATIVE,
    "positional_encoding": Recipe(
        JOINED, add_to_input=FLAG, n_out=[3, 4], axis=AXES, constant=[-1]
    ),
    "length": Recipe(ONE, axis=AXES, dtype=["int32", "float32"], add_time_axis=FLAG),
    "range": Recipe(
        NO_SOURCE,
        limit_=[4, 3.5, -3],
        start=[0, 1, 0.5],
        delta=[1, 2, -1, 0.75],
        dtype=["int32", "float32"],
    ),
    "range_in_axis": Recipe(
        ONE,
        axis_=AXES,
        dtype=["int32", "float32"],
        sparse=FLAG,
        unbroadcast=[False],
        keepdims=[False],
    ),
    "gather": Recipe(
        JOINED, position_=[position, position, 0, 2, 7], axis_=AXES, clip_to_valid=FLAG
    ),
    "gather_nd": Recipe(JOINED, position_=[position]),
    "slice_nd": Recipe(JOINED, start=[position, 1], size_=[1, 2, 7], axis=AXES),
    "merge_dims": Recipe(JOINED, axes_=SOME_AXES, keep_order=FLAG),
    "combine_dims": Recipe(JOINED, axes_=SOME_AXES, keep_order=FLAG),
    "split_dims": Recipe(
        JOINED,
        axis_=AXES,
        dims_=[[-1, 1], [1, -1], [-1, 2], [2, -1], [2, 2], [-1, 3], [-1, 1, 2], [-1]],
        pad_to_multiples=FLAG,
    ),
    "expand_dims": Recipe(
        JOINED, axis_=["F", "T", "spatial", 1, 2, 3, -1, -2], dim=[1, 2, 3]
    ),
    "squeeze": Recipe(
        JOINED,
        from_=[made("expand_dims", dim=1), made("linear", n_out=1)],
        axis_=[*AXES, "auto", "auto", "dim:1"],
        enforce_batch_dim_axis=[0, 1],
    ),
    "swap_axes": Recipe(JOINED, axis1_=AXES, axis2_=[*AXES, "B"]),
    "transpose": Recipe(
        JOINED,
        perm_=[
            {"T": "F", "F": "T"},
            {"B": "T", "T": "B"},
            {"dim:3": "dim:4", "dim:4": "dim:3"},
            {"F": "static:0"},
            [0, 2, 1],
            ["F", "B", "T"],
            [0, 3, 1, 2],
        ],
    ),
    "reinterpret_data": Recipe(
        JOINED,
        from_=[source, source, source, labels],
        enforce_batch_major=FLAG,
        enforce_time_major=FLAG,
        switch_axes=["tf", ["T", "F"]],
        set_axes=[{"F": "dim:3"}, {"T": "dim:3"}, {"F": None}, {"T": None}, {"F": 1}],
        size_base=[source],
        set_sparse=FLAG,
        set_sparse_dim=[7],
        increase_sparse_dim=[0, 2],
    ),
    "concat": Recipe(
        from_=[
            lambda draw, axis=axis: [[draw.source(), axis], [draw.source(), axis]]
            for axis in ("F", "T", "static:0")
        ]
    ),
    "stack": Recipe(from_=sources(1, 2, 3), axis=[0, 1, 2, 3, -1]),
    "split": Recipe(
        JOINED, axis=AXES, num_splits=[1, 2, 3], size_splits=[[1, 3], [2, 1], [2, 2]]
    ),
    "tile": Recipe(
        JOINED, multiples_=[{"F": 2}, {"dim:3": 2, "F": 3}, {"T": 1}, {"static:0": 2}]
    ),
    "reduce": Recipe(
        AXIS_OR_AXES,
        from_=[source, source, source, condition],
        mode_=REDUCTIONS,
        keep_dims=FLAG,
        use_time_mask=FLAG,
        enforce_batch_dim_axis=[0, 1],
    ),
    "slice": Recipe(
        JOINED,
        axis_=AXES,
        slice_start=[0, 1, 2, -2],
        slice_end=[2, 3, -1, 9],
        slice_step=[1, 2, -1],
    ),
    "pad": Recipe(
        JOINED,
        axes_=SOME_AXES,
        padding_=[1, [1, 2], [2, 0], [[0, 1]], [[1, 0], [0, 2]]],
        value=[0, 0.5],
        mode=["constant"],
        handle_dynamic_dims=FLAG,
    ),
    "prefix_in_time": Recipe(JOINED, prefix=[0, 0.5], repeat=[0, 1, 2], axis=AXES),
    "postfix_in_time": Recipe(JOINED, postfix=[0, 0.5], repeat=[0, 1, 2], axis=AXES),
    "shift_axis": Recipe(
        JOINED,
        axis_=AXES,
        amount_=[-2, -1, 0, 1, 2],
        pad=FLAG,
        pad_value=[0, 0.5],
        adjust_size_info=FLAG,
    ),
    "window": Recipe(
        JOINED,
        window_size_=[1, 2, 3, 4],
        window=[3],
        window_left=[0, 1, 2],
        window_right=[0, 1],
        axis=AXES,
        padding=["same", "valid"],
        stride=[1, 2, 3],
        _use_opt_dim_order=FLAG,
    ),
    "cumsum": Recipe(
        JOINED, axis=AXES, reverse=FLAG, additional_left_summand_per_element=[0, 0.5]
    ),
    "resize": Recipe(
        JOINED, axis_=AXES, factor_=[1, 2, 3], kind=["nn", "fill"], fill_value=[0, 0.5]
    ),
    "rec": RECURRENT,
    "rnn_cell": Recipe(RECURRENT, weights_init=INIT),
    "get_last_hidden_state": Recipe(
        from_=[made("rec"), lambda draw: [draw.helper("rec"), draw.helper("rec")]],
        n_out_=[3, 4, 6, 8, 12, 16],
        key=["*", "flat", "c", "h", 0, 1],
        combine=["concat", "add"],
    ),
    "subnetwork": Recipe(
        JOINED,
        WEIGHTED,
        subnetwork_=[lambda draw: draw.subnetwork()],
        concat_sources=FLAG,
    ),
    "masked_computation": Recipe(
        ONE,
        mask_=[lambda draw: draw.row_condition()],
        unit_=[lambda draw: draw.masked_unit()],
        masked_from=[None],
    ),
    "unmask": Recipe(
        from_=[lambda draw: draw.helper("masked_computation")],
        mask_=[lambda draw: draw.row_condition()],
    ),
    "rec_unstack": Recipe(
        from_=[lambda draw: draw.outer("data")], axis=["T"], declare_rec_time=FLAG
    ),
    "choice": Recipe(
        from_=[exactly("softmax", target="classes", loss="ce")],
        target_=["classes"],
        beam_size_=[2],
        input_type=["prob", "log_prob", "logits", "regression"],
        search=FLAG,
        prob_scale=[0.5],
        length_normalization=FLAG,
        length_normalization_exponent=[0.5],
    ),
    **dict.fromkeys(["decide", "decide_keep_beam"], JOINED),
}
# A `rec` whose unit is a net dict.
LOOP = Recipe(
    JOINED,
    WEIGHTED,
    unit_=[lambda draw: draw.loop()],
    optimize_move_layers_out=FLAG,
    direction=[1],
    axis=["T"],
    target=["classes"],
    max_seq_len=[9, "max_len_from('base:data') - 1"],
    max_seq_len_via=[None],
    include_eos=FLAG,
)
ONLY_IN_LOOPS = """masked_computation unmask rec_unstack choice dot_attention
concat_attention""".split()

LOSS = Recipe(scale=[0.5], use_normalized_loss=[False], use_flatten_frames=FLAG)
# The `loss_opts` of each loss.
LOSSES = {
    "ce": Recipe(
        LOSS,
        input_type=["prob", "logits"],
        label_smoothing=[0.0, 0.2],
        label_smoothing_gaussian=[False],
        focal_loss_factor=[0.0, 2.0],
        safe_log_opts=[Recipe(eps=[0.2], use_fake_grad=FLAG)],
        use_fused=FLAG,
    ),
    "sampling_loss": Recipe(LOSS, use_full_softmax_=[True], nce_loss=[False]),
    "ctc": Recipe(
        LOSS,
        output_in_log_space=FLAG,
        auto_clip_target_len=FLAG,
        target_collapse_repeated=[False],
        use_viterbi=[False],
        use_native=[lambda draw: draw.is_native],
        ctc_opts=[
            Recipe(preprocess_collapse_repeated=[False], ctc_merge_repeated=[True]),
            Recipe(
                blank_index=[0, 1, -1],
                logits_normalize=FLAG,
                grad_wrt_softmax_in=FLAG,
                label_loop=[True],
            ),
        ],
    ),
    **dict.fromkeys(["mse", "l1", "mean_l1"], LOSS),
    "bin_ce": Recipe(LOSS, pos_weight=[0.0, 2.0]),
    "as_is": Recipe(LOSS, as_error=[False]),
}
SCORED = Recipe(loss_scale=[0.0, 0.3], only_on_eval=[False])
