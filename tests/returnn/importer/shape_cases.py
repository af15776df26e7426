"""Cases for the layers that move values, and that depend on RETURNN's axis order."""

from tests.returnn.importer.case import LABELLED, Case, formula, layer, linear

PARTS = layer("split_dims", axis="F", dims=(2, 3))
BEST_FRAME = layer("reduce", "_energy", mode="argmax", axis="T")
ENERGY = {"_wide": linear(n_out=1), "_energy": layer("squeeze", "_wide", axis="F")}

CASES = {
    "splitting_and_merging": Case(
        {
            "output": PARTS,
            "rest": layer("split_dims", axis="F", dims=(-1, 2)),
            "one_head": layer("split_dims", axis="F", dims=(1, 6)),
            "chunks": layer("split_dims", axis="T", dims=(-1, 5)),
            "stacked": layer("merge_dims", "chunks", axes="static"),
            "sorted": layer("merge_dims", "output", axes=["F", "s:1"]),
            "frames": layer("merge_dims", "output", axes=["T", "static:0"]),
            "_halves": layer("split", num_splits=2),
            "second": layer("copy", "_halves/1"),
            "_uneven": layer("split", size_splits=[1, 2, 3]),
            "middle": layer("copy", "_uneven/1"),
        }
    ),
    "axis_order": Case(
        {
            "_parts": PARTS,
            "swapped": layer("swap_axes", "_parts", axis1="s:1", axis2="F"),
            "output": linear("swapped"),
            "transposed": layer(
                "transpose", "_parts", perm={"static:0": "F", "F": "static:0"}
            ),
            "after_transposing": linear("transposed"),
            "marked": layer("reinterpret_data", "_parts", set_axes={"F": "static:0"}),
            "after_marking": linear("marked"),
            "normed": layer("layer_norm", "marked"),
            "by_number": layer("reduce", "_parts", mode="sum", axes=2),
        }
    ),
    "new_axes": Case(
        {
            "output": layer("expand_dims", axis="F"),
            "spatial": layer("expand_dims", axis="spatial", dim=2),
            "numbered": layer("expand_dims", axis=1, dim=3),
            "squeezed": layer("squeeze", "output", axis="auto"),
            "_other": linear(n_out=6),
            "stacked": layer("stack", ["data", "_other", "data"]),
            "last": layer("stack", ["data", "_other"], axis=3),
            "tiled": layer("tile", multiples={"F": 2}),
            "joined": layer("concat", [("data", "F"), ("tiled", "F")]),
            "repeated": layer("resize", axis="T", factor=2),
            "filled": layer("resize", axis="T", factor=3, kind="fill", fill_value=0.5),
        }
    ),
    "reductions": Case(
        {
            **{
                mode: layer("reduce", mode=mode, axes="T")
                for mode in ("sum", "avg", "max", "min", "logsumexp", "argmax")
            },
            "output": layer("reduce", mode="mean", axis="F", keep_dims=True),
            "kept": layer("reduce", mode="max", axis="T", keep_dims=True),
            "centred": layer("combine", ["data", "kept"], kind="sub"),
            "both": layer("reduce", mode="sum", axes=["T", "F"]),
            "running": layer("cumsum", additional_left_summand_per_element=0.5),
        }
    ),
    "slices": Case(
        {
            "output": layer("slice", axis="T", slice_start=1, slice_end=-1),
            "every_other": layer("slice", axis="T", slice_step=2),
            "first": layer("slice", axis="T", slice_end=4),
            "features": layer(
                "slice", axis="F", slice_start=1, slice_end=-1, slice_step=2
            ),
            "backwards": layer("slice", axis="F", slice_step=-1),
            "later": layer("shift_axis", axis="T", amount=2, adjust_size_info=False),
            "earlier": layer("shift_axis", axis="T", amount=-1, pad=False),
        }
    ),
    "padding": Case(
        {
            "output": layer("pad", axes="T", padding=(2, 1), value=1.0),
            "both": layer("pad", axes=["T", "F"], padding=[(1, 0), (0, 2)]),
            "prefixed": layer("prefix_in_time", "data:classes", prefix=1, repeat=2),
            "cropped": layer("slice", "output", axis="T", slice_start=3),
            "undone": layer("reinterpret_data", "cropped", size_base="data"),
            "postfixed": layer("postfix_in_time", postfix=0.5),
            "wider": layer("reinterpret_data", "prefixed", increase_sparse_dim=2),
            "embedded": linear("wider"),
        },
        LABELLED,
    ),
    "windows": Case(
        {
            "centred": layer("window", window_size=4),
            "left": layer("window", window_size=3, window_right=0, stride=2),
            "valid": layer("window", window_size=3, padding="valid"),
            "output": layer("merge_dims", "centred", axes="except_time"),
            "_time_last": layer("transpose", perm=["B", "F", "T"]),
            "_window_last": layer("window", "_time_last", window_size=2),
            "after_the_window": layer("expand_dims", "_window_last", axis="F"),
        }
    ),
    "positions": Case(
        {
            **ENERGY,
            "output": layer("length"),
            "index": layer("range", [], start=1, limit=8, delta=3),
            "_steps": layer("range_in_axis", axis="T", dtype="float32"),
            "ramp": formula("source(0) * source(1)", ["data", "_steps"]),
            "best": BEST_FRAME,
            "frame": layer("gather", position="best", axis="T"),
            "feature": layer("gather", position=2, axis="F"),
            "old": layer("gather_nd", position="best"),
            "_start": layer("reinterpret_data", "best", set_sparse=False),
            "after": layer("slice_nd", start="_start", size=3),
            "masked": layer("seq_len_mask", mask_value=-1.0, start="_start"),
        }
    ),
    "attention_pooling": Case(
        {
            "_energy": linear(n_out=2),
            "weights": layer("softmax_over_spatial", "_energy", energy_factor=0.5),
            "_heads": PARTS,
            "_two": layer("constant", [], value=2),
            "output": layer("generic_attention", [], weights="weights", base="_heads"),
            "all_heads": layer("generic_attention", [], weights="weights", base="data"),
            "windowed": layer(
                "softmax_over_spatial", "_energy", window_start="_two", window_size=3
            ),
            "logs": layer("softmax_over_spatial", "_energy", log_space=True),
        }
    ),
    "products": Case(
        {
            "_labels": linear("data:classes", 6),
            "output": layer(
                "dot", ["data", "_labels"], red1="F", red2="F", var1="T", var2="T"
            ),
            "flipped": layer(
                "dot", ["_labels", "data"], red1=-1, red2=-1, var1=1, var2=1
            ),
            "gram": layer(
                "dot", ["data", "data"], red1="T", red2="T", var1="F", var2="F"
            ),
            "_mean": layer("reduce", mode="mean", axis="T"),
            "with_one": layer(
                "dot", ["data", "_mean"], red1="F", red2="F", var1="T", var2=None
            ),
        },
        LABELLED,
    ),
}
