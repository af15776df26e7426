"""The TensorFlow target: one standalone module."""

from __future__ import annotations

import re
from functools import cache

from codegen.diagnostics import Diagnostic, SpecError
from codegen.graph import Graph
from codegen.hashing import CanonicalForm
from codegen.planning.plan import plan
from codegen.spec.collector import collector_paused
from codegen.targets.python.classes import build_module
from codegen.targets.python.code import Code, literal
from codegen.targets.python.header import override_flags, spec_name
from codegen.targets.python.library import Library
from codegen.targets.python.names import AMBIGUOUS, BUILTINS, Vocabulary, normalized
from codegen.targets.python.templating import templates_of
from codegen.targets.tensorflow.entry_points import entry_point, summary
from codegen.targets.tensorflow.lowering import Lowering
from codegen.targets.tensorflow.ranks import lower_ranks

_OWN_NAMES = frozenset(
    "tf self Model MODEL_HASH annotations training rows rows_lens".split()
)
_ACTIVATIONS = re.compile(
    r"(?<![\w.])(?:silu|tf\.(?:tanh|sigmoid|nn\.(?:relu6?|[gs]?elu|softplus|softsign)))"
    r"(?=\()"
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


@collector_paused()
def render(
    graph: Graph, canonical: CanonicalForm, optimize: bool = True, xla: bool = False
) -> str:
    _check_input_names(graph)
    code, library = Code("tf.Tensor"), _library()
    members: dict[int, str] = {}
    streams = {node.serial: number for node, number in canonical.streams.items()}
    programs = plan(graph, canonical.values, optimize)
    for program in programs.values():
        lower_ranks(program)
    methods = [
        entry_point(graph, Lowering(code, program, members, streams, xla), name)
        for name, program in programs.items()
    ]
    reserved = (
        library.names
        | _OWN_NAMES
        | BUILTINS
        | {m.partition(".")[0] for m in code.imports}
    )
    module = build_module(
        graph, code, methods, Vocabulary(reserved, _ATTRIBUTES, _ACTIVATIONS)
    )
    in_order = module.streams == list(range(len(module.streams)))
    network = (
        templates_of("tensorflow")
        .get_template("network.py.jinja")
        .render(
            module=module,
            has_user_code=bool(code.imports),
            summary=summary(graph, programs["__call__"]),
            stream_order="" if in_order else literal(module.streams),
        )
    )
    hidden = [f"{name}.__name__" for name in module.aliases]
    blocks = library.select("\n".join([network, *hidden]))
    constants = module.constants
    return (
        templates_of("tensorflow")
        .get_template("module.py.jinja")
        .render(
            spec_name=spec_name(graph),
            overrides=override_flags(graph),
            description=graph.spec.description,
            imports=library.imports("\n".join([network, *blocks, *hidden])),
            aliases=sorted(module.aliases.items()),
            has_ambiguous_input=not AMBIGUOUS.isdisjoint(graph.inputs),
            user_imports=sorted(code.imports),
            model_hash=canonical.digest,
            constants=sorted(
                constants.items(), key=lambda c: (not c[1].isdecimal(), c[0])
            ),
            network=network.strip("\n"),
            blocks=blocks,
        )
    )


def _check_input_names(graph: Graph) -> None:
    """Refuses the names that Python would change, so that no caller could pass them."""
    problems = []
    for name, node in graph.inputs.items():
        if name.startswith("__") or (name == "_" and node.type.dynamic_dims):
            hint = "in a class, Python changes names that start with `__`"
            hint += ", as `__lens` would" * (name == "_")
        elif normalized(name) != name:
            hint = f"Python reads it as `{normalized(name)}`; write that"
        else:
            continue
        message = f"an input cannot be called `{name}`"
        problems.append(Diagnostic(node.position, message, hint))
    if problems:
        raise SpecError(problems)
