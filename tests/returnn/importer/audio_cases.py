"""Cases for audio features, filters that are layers, arrays, and axes by position."""

from tests.returnn.importer.case import Case, formula, layer, linear
from tests.returnn.importer.loop_cases import additive_attention, decoder, memory


def stft(size, **options):
    return layer("stft", frame_size=size, frame_shift=3, **options)


def variable(*shape, **options):
    return {"class": "variable", "shape": list(shape), **options}


def constant(value, **options):
    return {"class": "constant", "value": value, **options}


def filtered(name, size=(3,), source="data", **options):
    options = {"padding": "same", "n_out": 4, **options}
    return layer("conv", source, filter=name, filter_size=size, **options)


def local_attention():
    """A window that starts where the last step's weights were largest."""
    text = "tf.squeeze(tf.argmax(source(0), axis=1, output_type=tf.int32), axis=1)"
    kind = {"shape": (), "batch_dim_axis": 0, "dtype": "int32"}
    today = "tf.argmax(source(0, auto_convert=False), -1, output_type=tf.int32)[:, 0]"
    unit = additive_attention(window_start="peak", window_size=3)
    unit["peak"] = formula(text, "prev:weights", out_type=kind)
    theirs = {"output/peak": formula(today, "prev:weights", out_type=kind)}
    return decoder(unit, memory(), beam_size=3, for_returnn=theirs)


OWN = "source(0, auto_convert=False)"
SPREAD = (
    "tf.expand_dims(tf.expand_dims(tf.cast(tf.range(-2, 3), tf.float32), 0) + {}, 2)"
)
COLUMN = {"shape": (5, 1), "dim": 1, "time_dim_axis": 1}

CASES = {
    "audio_features": Case(
        {
            "_spectrum": stft(8, fft_size=16),
            "magnitude": layer("activation", "_spectrum", activation="abs"),
            "_odd": stft(7),
            "power": formula(
                "tf.abs(source(0)) ** 2", "_odd", out_type={"dtype": "float32"}
            ),
            "mel": layer(
                "mel_filterbank", "magnitude", fft_size=16, nr_of_filters=4, n_out=4
            ),
            "band": layer(
                "mel_filterbank",
                "power",
                fft_size=7,
                nr_of_filters=2,
                n_out=2,
                sampling_rate=8000,
                f_min=60,
                f_max=3800,
            ),
            "_cepstrum": layer("dct", "mel"),
            "output": linear("_cepstrum"),
        },
        {"data": {"dim": 1}},
        frames=(30, 17),
    ),
    "cosine_transforms": Case(
        {
            f"type{kind}_{norm}": layer("dct", type=kind, norm=norm)
            for kind in (1, 2, 3, 4)
            for norm in ([None] if kind == 1 else [None, "ortho"])
        }
    ),
    "filters_that_are_layers": Case(
        {
            "_own": variable(3, 6, 4, L2=0.1),
            "_bias": variable(4, L2=0.1),
            "output": filtered("_own", bias="_bias"),
            "_turned": variable(12, 2, 1),
            "grouped": filtered("_turned", (2,), groups=6, n_out=12, with_bias=True),
            "_shared": variable(3, 6, 4),
            "first": filtered("_shared", strides=2, padding="valid"),
            "_computed": formula("tf.tanh(source(0))", "_shared"),
            "second": filtered(
                "_computed", dilation_rate=2, with_bias=True, activation="relu"
            ),
            "_offset": variable(4),
            "_image": layer("split_dims", axis="F", dims=(6, 1)),
            "_square": variable(3, 2, 1, 4),
            "_squared": formula("source(0) ** 2", "_square"),
            "planar": filtered("_squared", (3, 2), "_image"),
            "offset": filtered("_computed", bias="_offset"),
            "only_bias": filtered(None, bias="_offset"),
        }
    ),
    "arrays": Case(
        {
            "_vector": constant([0.5, 1.0, -1.0, 2.0, 0.0, 3.0]),
            "output": layer("combine", ["data", "_vector"], kind="mul"),
            "matrix": constant([[1.5, 2.0, 3.0], [4.0, 5.0, 6.0]]),
            "rows": constant([[1, 2], [3, 4]], with_batch_dim=True),
            "labels": constant([3, 1, 2], with_batch_dim=True),
        }
    ),
    "axes_by_position": Case(
        {
            "output": formula(
                "source(0) - tf.expand_dims(tf.reduce_max(source(0), axis=2), axis=-1)"
            ),
            "_narrow": linear(n_out=2),
            "outer": formula(
                f"tf.expand_dims({OWN}, 3) * tf.expand_dims({OWN.replace('0', '1')}, 2)",
                ["data", "_narrow"],
                out_type={"shape": (None, 6, 2), "dim": 2},
            ),
            "normed": formula(
                "tf.squeeze(tf.nn.l2_normalize(tf.expand_dims(source(0), 1), -1), 1)"
                " + tf.reduce_sum(source(0), 2, keepdims=True)"
            ),
            "_single": linear(n_out=1),
            "_mean": layer("reduce", "_single", mode="mean", axes="T"),
            "spread": formula(SPREAD.format("source(0)"), "_mean", out_type=COLUMN),
        },
        for_returnn={"spread": formula(SPREAD.format(OWN), "_mean", out_type=COLUMN)},
    ),
    "local_attention": local_attention(),
    "values_of_another_size": Case(
        {
            "output": layer("self_attention", num_heads=2, total_key_dim=6, n_out=4),
            "wider": layer("self_attention", num_heads=2, total_key_dim=4, n_out=6),
        }
    ),
}
