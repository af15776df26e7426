"""For each class that the importer takes, the values of its options."""

from tests.returnn.importer.case import dim
from tests.returnn.importer.net.formulas import formula
from tests.returnn.importer.net.values import (
    ACTIVATION,
    ACTIVATIONS,
    AXES,
    AXIS_OR_AXES,
    BATCH_NORM,
    COMBINE,
    COMMON_ATTENTION,
    COMPARISONS,
    DENSE,
    EVAL,
    FLAG,
    INIT,
    JOINED,
    KINDS,
    LINEAR,
    NO_SOURCE,
    ONE,
    PADDING,
    RECURRENT,
    REDUCTIONS,
    RELATIVE,
    SOME_AXES,
    WEIGHTED,
    WINDOW_MASK,
    WINDOWED,
    WINDOWS,
    Recipe,
    condition,
    exactly,
    labels,
    made,
    narrow,
    position,
    source,
    sources,
    weights,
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
        value=[0, 2, 0.5, True, [0.5, 1.0, 2.0, -1.0]],
        dtype=["float32", "int32", "bool"],
        shape=[[4], [3, 4]],
        with_batch_dim=FLAG,
    ),
    "train_flag": NO_SOURCE,
    "cond": Recipe(
        NO_SOURCE,
        condition_=[{"class": "train_flag"}, {"class": "constant", "value": False}],
        true_layer_=[lambda draw: draw.branch()],
        false_layer_=[lambda draw: draw.branch()],
    ),
    "stft": Recipe(
        from_=[exactly("linear", n_out=1, activation=None)],
        frame_size_=[2, 3, 4],
        frame_shift_=[1, 2],
        fft_size=[4, 5],
        in_spatial_dims=[["T"]],
    ),
    "mel_filterbank": Recipe(
        from_=[narrow],
        fft_size_=[6, 7],
        nr_of_filters_=[2],
        n_out_=[2],
        sampling_rate=[8000],
        f_min=[0, 100],
        f_max=[3000],
    ),
    "dct": Recipe(JOINED, type=[1, 2, 3, 4], norm=["ortho"]),
    "cum_concat": Recipe(ONE, out_spatial_dim_=[dim("so_far")]),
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
concat_attention cum_concat""".split()
