"""For each loss that the importer takes, the values of its options."""

from tests.returnn.importer.net.values import FLAG, Recipe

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
