"""Writes an export in any format. It appears only once it has been tried."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from codegen.files import replace_files, replace_folder
from codegen.ir.interface import called_outputs
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.network import Network
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.running.model import imports_beside
from codegen.weights.formats import File, WeightFiles

_RASR_FILES = ("encoder", "scorer", "state_initializer", "state_updater")
# A folder with nothing else in it is an earlier export, and may be replaced.
_OWN_FILES = {
    *(f"{name}.onnx{end}" for name in _RASR_FILES for end in ("", ".data")),
    *("fingerprint.pb", "saved_model.pb"),
    *("variables.data-00000-of-00001", "variables.index"),
}


def export(network: Network, files: list[File], path: Path, format: str) -> None:
    """`network` has been cut to `exported_parts`."""
    graph = network._graph
    if not graph.parts:
        has = {"outputs": called_outputs(graph), "search": graph.searches}
        network = network._other_part([p for p in has if has[p]] or "outputs")
    packages = ("torch", "onnxscript", "onnxruntime")
    for package in ("tensorflow",) if format == "savedmodel" else packages:
        require(package, f"the format {format}")
    _check_destination(path, is_folder=format != "onnx")
    if not files and parameters(reach(network._graph.roots)):
        raise RunError("the model has weights: name their file with --weights")
    weights = WeightFiles(network).read(files) if files else {}

    place = Path(os.path.realpath(path))
    with (
        TemporaryDirectory(dir=place.parent, prefix=".netgen-") as folder,
        imports_beside(graph),
    ):
        draft = Path(folder, place.name)
        _write(network, weights, draft, format)
        if draft.is_dir():
            replace_folder(place, draft)
        else:  # the graph comes last, after any file with its weights
            drafts = sorted(Path(folder).iterdir(), reverse=True)
            replace_files({place.with_name(x.name): x.read_bytes() for x in drafts})


def _check_destination(path: Path, is_folder: bool) -> None:
    if not path.absolute().parent.is_dir():
        raise RunError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and path.is_dir() != is_folder:
        kind = "a folder" if is_folder else "a file"
        raise RunError(f"cannot write {path}: this format is {kind}")
    for file in path.rglob("*") if is_folder else ():
        if not file.is_dir() and file.name not in _OWN_FILES:
            raise RunError(f"cannot replace {path}: {file} is no part of an export")


def _write(network: Network, weights: Arrays, draft: Path, format: str) -> None:
    note, searches = f"model hash {network.hash}", network._graph.searches
    if format == "savedmodel":
        from codegen.export.saved_model import write_saved_model

        write_saved_model(network, weights, draft)
    elif format == "onnx":
        from codegen.export.onnx_call import write_call

        write_call(network._graph, weights, draft, note)
    else:
        from codegen.export.rasr import write_scorer

        for name in searches:
            folder = draft / name if len(searches) > 1 else draft
            folder.mkdir(parents=True)
            write_scorer(network, name, weights, folder, note)
