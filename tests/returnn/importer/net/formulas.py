"""Random texts for `eval`, over every function that the importer reads."""

# What the functions of `FORMULAS` are called with, in the place of `{}`.
FUNCTIONS = """tf.abs tf.math.ceil tf.cos tf.nn.elu tf.exp tf.floor gelu tf.nn.gelu
tf.math.log_sigmoid tf.nn.relu tf.nn.relu6 tf.round tf.nn.selu tf.sigmoid tf.sign tf.sin
tf.nn.softplus tf.nn.softsign tf.square tf.stop_gradient tf.nn.swish tf.nn.silu tf.tanh
tf.negative tf.math.expm1 tf.identity tf.convert_to_tensor tf.zeros_like tf.ones_like
tf.nn.leaky_relu tf.nn.softmax tf.nn.log_softmax safe_log safe_exp""".split()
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
