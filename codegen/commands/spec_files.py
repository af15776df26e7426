"""Which specs a path stands for, and where their generated files are."""

from pathlib import Path

from codegen.commands.command import SPEC_SUFFIXES, CommandError
from codegen.diagnostics import Position, Source, SpecError
from codegen.spec.document import load_document
from codegen.spec.files import read_bytes
from codegen.spec.nodes import Pairs


def generated_path(spec: Path) -> Path:
    return spec.with_suffix(".py")


def find_specs(path: Path) -> list[Path]:
    """The spec itself, or the specs directly inside a folder."""
    try:
        if path.is_dir():
            return _specs_in_folder(path)
    except OSError as error:
        raise CommandError(f"cannot read {error.filename}: {error.strerror}") from error
    if path.suffix not in SPEC_SUFFIXES:
        raise CommandError(f"{path} is neither a folder nor a .yaml file")
    return [path]


def _specs_in_folder(folder: Path) -> list[Path]:
    specs = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix in SPEC_SUFFIXES and path.is_file() and _is_spec(path)
    ]
    if not specs:  # passing would hide a wrong path in someone's CI
        raise CommandError(f"{folder} holds no spec: no .yaml file has a `network`")
    return specs


def _is_spec(path: Path) -> bool:
    """False for a file that only serves as an include."""
    if generated_path(path).exists():
        return True  # so that a misspelt `network` cannot switch its check off
    try:
        data = read_bytes(path, Position(Source(str(path))))
        root, _ = load_document(data, str(path))
    except SpecError:
        return True  # loading it will say what is wrong
    return isinstance(root, Pairs) and "network" in root.pairs
