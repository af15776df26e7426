"""Writes an export in any format. It appears only once it has been tried."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from codegen.diagnostics import quoted_list
from codegen.export.formats import KINDS_OF_PARTS, is_file
from codegen.files import replace_files, replace_folder
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.network import Network
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError
from codegen.running.frameworks import require
from codegen.running.model import running_user_code
from codegen.weights.formats import File, Warn, WeightFiles

_GRAPHS = ("encoder", "scorer", "state_initializer", "state_updater", "step", "finish")
# A folder with nothing else in it is an earlier export, and may be replaced.
_OWN_FILES = {
    *(f"{name}.onnx{end}" for name in _GRAPHS for end in ("", ".data")),
    *("fingerprint.pb", "saved_model.pb"),
    *("variables.data-00000-of-00001", "variables.index"),
}


def export(
    network: Network,
    files: list[File],
    path: Path,
    format: str,
    warn: Warn,
    stream: str | None = None,
) -> None:
    """`network` has been cut to `exported_parts`."""
    graph = network._graph
    if not graph.parts:
        network = network._other_part(_usual_parts(graph, format))
    packages = ("torch", "onnxscript", "onnxruntime")
    for package in ("tensorflow",) if format == "savedmodel" else packages:
        require(package, f"the format {format}")
    _check_destination(path, is_folder=not is_file(format, stream))
    if not files and parameters(reach(network._graph.roots)):
        raise RunError("the model has weights: name their file with --weights")
    target = "tensorflow" if format == "savedmodel" else "torch"
    weights = WeightFiles(network, warn, target).read(files) if files else {}
    if unfit := sorted(path for path, x in weights.items() if np.isnan(x).any()):
        warn(f"{len(unfit)} of the weights hold NaN, first `{unfit[0]}`")

    place = Path(os.path.realpath(path))
    with (
        TemporaryDirectory(dir=place.parent, prefix=".netgen-") as folder,
        running_user_code(graph),
    ):
        draft = Path(folder, place.name)
        _write(network, weights, draft, format, stream)
        if draft.is_dir():
            replace_folder(place, draft)
        else:  # the graph comes last, after any file with its weights
            drafts = sorted(Path(folder).iterdir(), reverse=True)
            replace_files({place.with_name(x.name): x.read_bytes() for x in drafts})
    if format == "rasr" and len(inputs := network._graph.inputs) > 1:
        warn(f"RASR feeds its encoder one input, and this takes {quoted_list(inputs)}")


def _usual_parts(graph: Graph, format: str) -> list[str]:
    has = {"outputs": called_outputs(graph), "search": graph.searches}
    if parts := [part for part in KINDS_OF_PARTS[format] if has[part]]:
        return parts
    if format == "rasr":
        raise RunError(
            "the format rasr needs a loop with a `choice`, and there is none"
        )
    hint = ": its search can be exported with --format rasr" * bool(graph.searches)
    raise RunError(f"a call of this model has no outputs{hint}")


def _check_destination(path: Path, is_folder: bool) -> None:
    if not path.absolute().parent.is_dir():
        raise RunError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and path.is_dir() != is_folder:
        kind = "a folder" if is_folder else "a file"
        raise RunError(f"cannot write {path}: this format is {kind}")
    for file in path.rglob("*") if is_folder else ():
        if not file.is_dir() and file.name not in _OWN_FILES:
            raise RunError(f"cannot replace {path}: {file} is no part of an export")


def _write(
    network: Network, weights: Arrays, draft: Path, format: str, stream: str | None
) -> None:
    note, searches = f"model hash {network.hash}", network._graph.searches
    if format == "savedmodel":
        from codegen.export.saved_model import write_saved_model

        write_saved_model(network, weights, draft, stream)
    elif stream is not None:
        from codegen.export.onnx_stream import write_stream

        draft.mkdir()
        write_stream(network._graph, weights, draft, note, stream)
    elif format == "onnx":
        from codegen.export.onnx_call import write_call

        write_call(network._graph, weights, draft, note)
    else:
        from codegen.export.rasr import write_scorer

        for name in searches:
            folder = draft / name if len(searches) > 1 else draft
            folder.mkdir(parents=True)
            write_scorer(network, name, weights, folder, note)
