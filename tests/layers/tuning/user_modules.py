"""Modules that a user might write, for the tests of `python_module`."""

from collections import OrderedDict


def in_torch(size):
    from torch import nn

    parts = {
        "up": nn.Linear(size, 5),
        "norm": nn.BatchNorm1d(5),
        "down": nn.Linear(5, size),
    }
    return nn.Sequential(OrderedDict(parts))


def in_tensorflow(size, is_lazy=False):
    import tensorflow as tf

    class Counting(tf.Module):
        def __init__(self):
            super().__init__()
            self.gain = tf.Variable(tf.ones([size]))
            self.calls = tf.Variable(0, trainable=False)

        def __call__(self, x, training):
            self.calls.assign_add(int(training))
            if is_lazy:
                self.late = tf.Variable(1.0)
            return x * self.gain

    return Counting()
