"""Renders a network as one standalone module, in a dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from codegen.diagnostics import Diagnostic, Position, SpecError
from codegen.emit.classes import ModuleBuilder
from codegen.emit.header import spec_flags, spec_name
from codegen.emit.weight_changes import change_lines
from codegen.ir.hashing import CanonicalForm
from codegen.ir.interface import parameter_names, used_inputs
from codegen.ir.nodes import Graph
from codegen.ir.weights import weight_changes
from codegen.lowering.context import ModelContext
from codegen.lowering.dialect import Dialect
from codegen.lowering.entry_points import entry_point, summary
from codegen.lowering.stream_methods import stream_methods
from codegen.planning.lattices import cut_lattices
from codegen.planning.packing import pack_frames
from codegen.planning.plan import plan
from codegen.planning.ranks import lower_ranks
from codegen.planning.streaming.plan import plan_stream
from codegen.pycode.library import Library
from codegen.pycode.mentions import mentions
from codegen.pycode.names import AMBIGUOUS, BUILTINS, Globals, normalized
from codegen.pycode.templating import template
from codegen.spec.collector import collector_paused

# What every generated module has, besides its building blocks.
_OWN_NAMES = frozenset({"self", "Model", "MODEL_HASH", "annotations", "training"})
_ROWS_PARAMETERS = frozenset({"rows", "rows_lens"})


@dataclass(frozen=True)
class Addition:
    """Code that follows the model's classes, with building blocks of its own.

    Attributes:
        folders: Those with its blocks. The first has the frame of the module.
        names: The globals that it defines or imports.
        write: Gives it, for the inputs of each method and the module's own names.
    """

    folders: tuple[str, ...]
    names: frozenset[str]
    write: Callable[[dict[str, list[str]], frozenset[str]], str]


@cache
def library_of(
    target: str,
    hooks: frozenset[str] = frozenset(),
    others: tuple[str, ...] = (),
    variant: str = "",
) -> Library:
    package = "codegen.templates.{}.blocks".format
    folders = map(package, ("shared", target, *others))
    return Library(folders, hooks, variant and package(variant))


@collector_paused()
def render_module(
    graph: Graph,
    canonical: CanonicalForm,
    dialect: Dialect,
    optimize: bool,
    xla: bool,
    stream: str | None = None,
    addition: Addition | None = None,
    precision: str = "",
) -> str:
    if problems := list(_unfit_input_names(graph)):
        raise SpecError(problems)
    streams = {node.serial: number for node, number in canonical.streams.items()}
    model = ModelContext(
        streams, xla, dialect.most_axes, dialect.mode, dialect.may_run_both_sides
    )
    programs = plan(graph, canonical.values, optimize)
    for program in programs.values():
        if optimize and not xla:
            cut_lattices(program, dialect.keeps_masks)
            pack_frames(program)
        lower_ranks(program, dialect.most_axes)
    methods = [entry_point(graph, dialect, model, *item) for item in programs.items()]
    if stream is not None:
        streaming = plan_stream(graph, canonical.values, stream)
        for program in streaming.programs.values():
            lower_ranks(program, dialect.most_axes)
        methods += stream_methods(graph, dialect, model, streaming)
    for member in model.members.values():
        member.value = dialect.spell(member.value)

    folders, added = (addition.folders, addition.names) if addition else ((), ())
    library = library_of(dialect.name, dialect.hooks, folders, precision)
    own_names = _OWN_NAMES | {*dialect.aliases, *library.names, *added}
    if problems := list(
        _unfit_imports(model.imports, own_names - library.modules, dialect)
    ):
        raise SpecError(problems)
    packages = {name.partition(".")[0] for name in model.imports}
    reserved = own_names | _ROWS_PARAMETERS | BUILTINS | packages
    taken = Globals(reserved, frozenset(parameter_names(graph)))
    module = ModuleBuilder(
        graph, dialect, methods, model.members.values(), taken
    ).build()

    network = template(dialect.name, "network.py.jinja").render(
        module=module,
        has_user_code=bool(model.imports),
        summary=summary(graph, programs.get("__call__")),
        is_part=bool(graph.parts),
        changes=change_lines(weight_changes(canonical.values)),
    )
    if addition:
        inputs = {name: used_inputs(graph, p.nodes) for name, p in programs.items()}
        network = f"{network.rstrip()}\n\n\n{addition.write(inputs, own_names)}"
    used = mentions(network)
    used.names |= dict.fromkeys(taken.aliases)
    used.owners |= taken.aliases.keys()
    selection = library.select(used)
    libraries = {"numpy", *dialect.aliases}  # which the frame imports by itself
    return template((*folders, dialect.name)[0], "module.py.jinja").render(
        spec_name=spec_name(graph),
        flags=spec_flags(graph, stream, precision),
        description=graph.spec.description,
        imports=[name for name in selection.imports if name not in libraries],
        names=selection.names,
        owners=selection.owners,
        aliases=sorted(taken.aliases.items()),
        has_ambiguous_input=not AMBIGUOUS.isdisjoint(graph.inputs),
        user_imports=sorted(model.imports.keys() - libraries),
        model_hash=canonical.digest,
        constants=module.constants,
        network=network.strip("\n"),
        blocks=selection.blocks,
    )


def _unfit_input_names(graph: Graph) -> Iterator[Diagnostic]:
    """The names that Python would change, so that no caller could pass them."""
    for name, node in graph.inputs.items():
        if name.startswith("__") or (name == "_" and node.type.dynamic_dims):
            hint = "in a class, Python changes names that start with `__`"
            hint += ", as `__lens` would" * (name == "_")
        elif normalized(name) != name:
            hint = f"Python reads it as `{normalized(name)}`; write that"
        else:
            continue
        yield Diagnostic(node.position, f"an input cannot be called `{name}`", hint)


def _unfit_imports(
    imports: Mapping[str, Position], own_names: frozenset[str], dialect: Dialect
) -> Iterator[Diagnostic]:
    """The user's packages that would replace a name of the generated code."""
    for name, position in imports.items():
        package = name.partition(".")[0]
        if package not in own_names and package != "beam_size":
            continue
        message = f"the generated code cannot import a package called `{package}`"
        hint = "it uses that name itself; choose another"
        if module := dialect.aliases.get(package):
            hint = f"write `{module}:name` for a function of {dialect.lowerers.title}"
        yield Diagnostic(position, message, hint)
