"""A model's weights from one file or several, whatever their format."""

import typing

import numpy

from codegen.templates.shared.blocks.patterns import path_matches

# For a path in a file, the path that it has in the model. "" stands for all.
Moves = dict[str, str]
# A file, or a list in which each is a file or a pair of a file and its `Moves`.
WeightFiles = str | list[str | tuple[str, Moves]]
# What reads each array of a file, by its path in the model.
Readers = dict[str, typing.Callable[[], numpy.ndarray]]
# A pattern for paths, or a list of them.
Patterns = str | list[str] | None


def is_under(name: str, root: str) -> bool:
    return not root or f"{name}.".startswith(f"{root}.")


def moved(names: typing.Collection[str], moves: Moves) -> dict[str, str]:
    """The names that the moves take, each by its new name."""
    found: dict[str, str] = {}
    for old, new in moves.items():
        taken = [name for name in names if is_under(name, old)]
        if old and not taken:
            raise ValueError(f"it has nothing under {old}")
        for name in taken:
            rest = name.removeprefix(old).lstrip(".")
            place = f"{new}.{rest}".strip(".")
            if found.setdefault(place, name) != name:
                raise ValueError(f"both {found[place]} and {name} would be {place}")
    return found


def listed_files(files: WeightFiles) -> list[tuple[str, Moves]]:
    def is_pair(x: object) -> bool:
        return isinstance(x, list | tuple) and len(x) == 2 and isinstance(x[1], dict)

    is_one = is_pair(files) or not isinstance(files, list | tuple)
    listed: typing.Any = [files] if is_one else files
    if not listed:
        raise ValueError("cannot load weights from an empty list of files")
    for file in listed:
        if isinstance(file, list | tuple) and not is_pair(file):
            raise ValueError(f"expected a file, or (file, {{old: new}}), not {file!r}")
    return [file if is_pair(file) else (file, {"": ""}) for file in listed]


class WeightSelection:
    """The weights that `only` names and `skip` does not. Without `only`, it names all."""

    def __init__(self, only: Patterns, skip: Patterns) -> None:
        self.only = [only] if isinstance(only, str) else list(only or ())
        self.skip = [skip] if isinstance(skip, str) else list(skip or ())
        if only is not None and not (self.only and all(self.only)):
            raise ValueError("`only` names no path")

    def of(self, names: typing.Iterable[str]) -> set[str]:
        return {
            name
            for name in names
            if any(path_matches(name, pattern) for pattern in self.only or ["*"])
            and not any(path_matches(name, pattern) for pattern in self.skip)
        }

    def problems(
        self, own: typing.Collection[str], stored: typing.Collection[str] = ()
    ) -> typing.Iterator[str]:
        """Each pattern must name a weight of the model, or for `skip` one of a file."""
        for patterns, names in (self.only, own), (self.skip, [*own, *stored]):
            for pattern in patterns:
                if not any(path_matches(name, pattern) for name in names):
                    yield f"the model has no weights under {pattern}"

    def to_save(self, path: str, names: typing.Collection[str]) -> list[str]:
        if problems := list(self.problems(names)):
            raise ValueError("\n  ".join([f"cannot save {path}:", *problems]))
        chosen = self.of(names)
        if names and not chosen:
            raise ValueError(f"cannot save {path}: `skip` leaves no weight")
        return [name for name in names if name in chosen]


def gather_weights(
    files: WeightFiles,
    open_file: typing.Callable[[str, Moves], typing.ContextManager[Readers]],
    shapes: dict[str, tuple[int, ...]],
    only: Patterns = None,
    skip: Patterns = None,
    *,
    allow_others: bool = False,
    dtype: str = "float32",
) -> dict[str, numpy.ndarray]:
    """The weights of a `WeightSelection`. An error lists all that is wrong."""
    listed = listed_files(files)
    heading = f"cannot load {', '.join(str(path) for path, _ in listed)}:"
    selection = WeightSelection(only, skip)
    wanted = selection.of(shapes)
    problems: list[str] = []
    arrays: dict[str, numpy.ndarray] = {}
    stored: set[str] = set()
    for path, moves in listed:
        try:
            with open_file(path, moves) as readers:
                stored |= readers.keys()
                if allow_others and shapes:
                    problems += idle_moves(path, moves, readers.keys() & shapes.keys())
                problems += add_arrays(arrays, readers, shapes, wanted, dtype)
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from error
    found = selection.of(stored)
    problems += selection.problems(shapes, stored)
    problems += [f"{name} is missing" for name in wanted - found]
    if not allow_others:
        problems += [f"{name} is not in the model" for name in found - wanted]
    if problems:
        raise ValueError("\n  ".join([heading, *sorted(problems)]))
    return arrays


def idle_moves(path: str, moves: Moves, used: set[str]) -> typing.Iterator[str]:
    """Where other arrays are passed over, a mistyped path would go unnoticed."""
    for new in moves.values():
        if not any(is_under(name, new) for name in used):
            yield f"{path} gives no weight of {new or 'this model'}"


def add_arrays(
    arrays: dict[str, numpy.ndarray],
    readers: Readers,
    shapes: dict[str, tuple[int, ...]],
    wanted: set[str],
    dtype: str,
) -> typing.Iterator[str]:
    """Adds those of one file, and gives the problems."""
    for name in wanted & readers.keys():
        try:
            array = read_array(readers[name], shapes[name], dtype)
        except ValueError as error:
            yield f"{name} {error}"
            continue
        earlier = arrays.setdefault(name, array)
        if earlier is not array and not numpy.array_equal(earlier, array):
            yield f"{name} is in two files, with different values"


def read_array(
    read: typing.Callable[[], numpy.ndarray], shape: tuple[int, ...], dtype: str
) -> numpy.ndarray:
    """An array of this shape and dtype, or a `ValueError` that says why it is unfit."""
    try:
        stored = read()
    except Exception as error:  # each decompressor and parser has errors of its own
        raise ValueError(f"cannot be read: {error}") from error
    if stored.dtype.kind != "f":
        raise ValueError(f"holds {stored.dtype}, not float16, 32 or 64")
    if stored.shape != shape:
        raise ValueError(f"has shape {stored.shape}, not {shape}")
    with numpy.errstate(over="ignore"):
        array = stored.astype(dtype)
    if (numpy.isinf(array) & numpy.isfinite(stored)).any():
        raise ValueError(f"has a value that {array.dtype} cannot hold")
    return array
