"""The TensorFlow target: one standalone module."""

from __future__ import annotations

from functools import cache
from pathlib import PurePath

import jinja2

from codegen.diagnostics import Diagnostic, SpecError
from codegen.graph import Graph
from codegen.graph.interface import lens_names
from codegen.graph.plan import plan
from codegen.hashing import CanonicalForm
from codegen.spec.collector import collector_paused
from codegen.targets.python import formatting
from codegen.targets.python.classes import build_module
from codegen.targets.python.code import Code, literal
from codegen.targets.python.library import Library, names_in
from codegen.targets.python.names import BUILTINS, normalized
from codegen.targets.tensorflow.entry_points import entry_point, summary
from codegen.targets.tensorflow.lowering import Lowering

_OWN_NAMES = frozenset(
    (
        "tf",
        "self",
        "Model",
        "MODEL_HASH",
        "annotations",
        "training",
        "rows",
        "rows_lens",
    )
)
# What `tf.Module` and `Model` have already.
_ATTRIBUTES = frozenset(
    (
        *("name", "name_scope", "submodules", "variables", "with_name_scope"),
        *("trainable_variables", "non_trainable_variables", "signatures"),
        *("parameters", "save_weights", "load_weights", "export"),
    )
)


@cache
def _library() -> Library:
    return Library("codegen.templates.tensorflow.blocks")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("codegen.templates", "tensorflow"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        statement=formatting.statement,
        body=formatting.body,
        docstring=formatting.docstring,
    )
    return environment


@collector_paused()
def render(
    graph: Graph, canonical: CanonicalForm, optimize: bool = True, xla: bool = False
) -> str:
    code, library = Code(), _library()
    members: dict[int, str] = {}
    streams = {node.serial: number for node, number in canonical.streams.items()}
    methods = [
        entry_point(graph, Lowering(code, program, members, streams, xla), name)
        for name, program in plan(graph, optimize).items()
    ]
    reserved = (
        library.names
        | _OWN_NAMES
        | BUILTINS
        | {m.partition(".")[0] for m in code.imports}
    )
    module = build_module(graph, code, methods, reserved, _ATTRIBUTES)
    in_order = module.streams == list(range(len(module.streams)))
    network = (
        _templates()
        .get_template("network.py.jinja")
        .render(
            module=module,
            summary=summary(graph.inputs, graph.outputs),
            stream_order="" if in_order else literal(module.streams),
        )
    )
    _check_input_names(graph, network, reserved)
    blocks = library.select(network)
    names = names_in("\n".join([network, *blocks]))
    constants = module.constants
    return (
        _templates()
        .get_template("module.py.jinja")
        .render(
            spec_name=literal(PurePath(graph.spec.position.source.name).name)[1:-1],
            description=graph.spec.description,
            imports=sorted(names & library.modules),
            user_imports=sorted(code.imports),
            model_hash=canonical.digest,
            constants=sorted(
                constants.items(), key=lambda c: (not c[1].isdecimal(), c[0])
            ),
            network=network.strip("\n"),
            blocks=blocks,
        )
    )


def _check_input_names(graph: Graph, network: str, reserved: frozenset[str]) -> None:
    """An input is a parameter, so it would hide a function that the code calls."""
    methods = network.partition("def __call__")[2].partition("def parameters")[0]
    taken: set[str] = set()
    for name, node in sorted(graph.inputs.items()):
        for parameter in map(normalized, (name, *lens_names(name, node.type).values())):
            is_called = f" {parameter}(" in methods or f"({parameter}(" in methods
            is_module = f"{parameter}." in methods and parameter in reserved - BUILTINS
            is_hidden = parameter in reserved and (is_called or is_module)
            if (
                is_hidden
                or parameter in taken
                or parameter != name
                and name != normalized(name)
                or name.startswith("__")
            ):
                message = f"the generated code cannot have an input called `{name}`"
                hint = "Python or the code itself uses that name; choose another"
                raise SpecError([Diagnostic(node.position, message, hint)])
            taken.add(parameter)
