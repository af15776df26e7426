"""Other attributes for some layers, for the time of a call."""

import contextlib
import threading
import typing

# A layer, the name of an attribute, and its value.
Attribute = tuple[object, str, object]


class Turns:
    """A layer has one value for an attribute, so threads that replace it take turns."""

    def lock(self) -> typing.ContextManager:
        return vars(self).setdefault("_lock", threading.RLock())

    def __getstate__(self) -> dict:
        return {}  # RETURNN pickles all of a config, and a lock would refuse


TURNS = Turns()


@contextlib.contextmanager
def replacing(attributes: list[Attribute]) -> typing.Iterator[None]:
    earlier = [layer.__dict__.get(name) for layer, name, _ in attributes]
    for layer, name, value in attributes:
        layer.__dict__[name] = value
    try:
        yield
    finally:
        for (layer, name, _), value in zip(attributes, earlier, strict=True):
            if value is None:
                layer.__dict__.pop(name, None)
            else:
                layer.__dict__[name] = value
