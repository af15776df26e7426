"""The layer graph: one node for each operation, in a tree of scopes.

The graph is flat: each instance of a module has its own nodes, and edges cross the
borders of modules freely. Scopes only remember where a node came from. Regions say
when it runs: once, at each step of a loop, or in a branch.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal, Protocol

from codegen.diagnostics import Position
from codegen.dims import BATCH, Dim, TensorType
from codegen.layers import CLASSES, LayerClass
from codegen.layers.declaration import RegionKind
from codegen.layers.facts import Facts, WeightChange
from codegen.layers.traits import EVERYWHERE, HERE, Reach
from codegen.layers.tuning import Lora
from codegen.spec.syntax import Entry, LayerSpec, ModuleSpec, Spec

Path = tuple[str, ...]
ScopeKind = Literal[
    "root", "losses", "module", "subnetwork", "repeat", "loop", "branches", "branch"
]
COPY = CLASSES["copy"]
CHOICE = CLASSES["choice"]
BEST = CLASSES["best_hypothesis"]
LENGTH = CLASSES["length"]


def internal(name: str, doc: str) -> LayerClass:
    """An operation that a spec cannot name, and whose type the graph settles."""
    return LayerClass(name, COPY.rule, doc)


INPUT = internal("input", "An argument of the model.")
NUMBER = internal("number", "A number in an expression.")
PREV = internal("prev", "The previous step's `back`; its input is the initial value.")
STACK = internal("stack", "A loop's layer from outside, for all steps.")
MERGE = internal("merge", "A layer of whichever branch ran: then, else or default.")
DONE = internal("done", "Follows all nodes of a loop or of branches.")


@dataclass(eq=False, slots=True)
class Region:
    """A loop, one branch, or in a program the layers that run piece by piece.

    Attributes:
        control: The node with the loop's axis, or with the condition.
        side: Which branch it is.
        end: The condition that ends a loop without an axis.
        along: The layers that a search gives along each hypothesis, by name.
    """

    kind: RegionKind
    scope: Scope
    parent: Region | None
    control: Node
    done: Node
    side: bool = True
    end: Node | None = None
    choice: Node | None = None
    along: dict[str, Node] = field(default_factory=dict)

    def outwards(self) -> Iterator[Region]:
        region: Region | None = self
        while region is not None:
            yield region
            region = region.parent

    @property
    def loop(self) -> Region | None:
        """This region, or the innermost loop around it."""
        return next(
            (region for region in self.outwards() if region.kind == "loop"), None
        )

    @property
    def dim(self) -> Dim:
        """The dim of a loop's steps."""
        axis: Dim = self.control.options["axis"]
        return axis

    @property
    def batch(self) -> Dim:
        """The dim of a loop's rows."""
        return self.dim.batch or BATCH

    def holds(self, node: Node) -> bool:
        return node.region is not None and self in node.region.outwards()


class Definitions(Protocol):
    """The params and dims of a scope, as far as the stages after pass 1 need them."""

    params: Mapping[str, Entry]
    dims: Mapping[str, Entry]

    def get(self, name: str) -> Any: ...

    def entry_of_param(self, name: str) -> Entry | None: ...

    def declared_dims(self) -> Iterator[Dim]: ...

    def waiting(self) -> list[Any]: ...


@dataclass(eq=False, slots=True)
class Scope:
    """The network itself, or a layer that holds layers.

    Attributes:
        region: Where its members run.
        arguments: The members that stand for the entries of `from`.
        weights_path: What the paths of its members' weights start with.
        dropped: With `layer_drop`, the node that stands for its result.
        recomputes: Whether it has `recompute`.
    """

    kind: ScopeKind
    path: Path
    parent: Scope | None
    environment: Definitions
    region: Region | None = None
    spec: LayerSpec | None = None
    module: ModuleSpec | None = None
    members: dict[str, Node | Scope] = field(default_factory=dict)
    arguments: dict[str, Node] = field(default_factory=dict)
    weights_path: Path = ()
    frozen: bool = False
    dropped: Node | None = None
    recomputes: bool = False

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    @property
    def lexical(self) -> Scope:
        """The scope in which its members' expressions were written."""
        return self.parent if self.kind == "repeat" and self.parent else self

    @property
    def result_path(self) -> Path:
        """The path of the layer that gives its result."""
        name = str(len(self.members) - 1) if self.kind == "repeat" else "output"
        member = self.members.get(name)
        return member.result_path if isinstance(member, Scope) else (*self.path, name)

    @property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(eq=False, slots=True)
class Node:
    """One operation.

    Attributes:
        layer: The path of the layer that it is, or is a part of.
        call: The function's name, for a call inside an expression.
        is_result: Whether it is the layer's value, rather than a part of it.
        op: None if the layer has a mistake, which has been reported.
        inputs: Those of `from`, then the tensor options, which `slots` names.
        needs: Nodes that come first, though no tensor flows from them.
        back: The layer whose previous value a `prev:` gives.
        leaves: The loop or branches whose result a `stack` or a `merge` is.
        given: The options as they were read.
        inferred: Its type, and `settled` its facts, once inference has come by.
        tied: The layer whose `weight` it uses, transposed.
        changes: What happens to its weights before it reads them, by their paths.
    """

    serial: int
    scope: Scope
    region: Region | None
    layer: Path
    position: Position
    call: str = ""
    is_result: bool = True
    spec: LayerSpec | None = None
    op: LayerClass | None = None
    inputs: list[Node] = field(default_factory=list)
    slots: dict[str, int] = field(default_factory=dict)
    needs: list[Node] = field(default_factory=list)
    back: Node | None = None
    leaves: Region | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)
    given: dict[str, Any] = field(default_factory=dict)
    inferred: TensorType | None = None
    settled: Facts | None = None
    weights_path: Path = ()
    frozen: bool = False
    tied: Node | None = None
    changes: Mapping[str, WeightChange] | None = None

    def __repr__(self) -> str:
        return f"Node({self.name})"

    def __copy__(self) -> Node:
        return Node(*_FIELDS_OF(self))  # ten times as fast as the default for slots

    @property
    def name(self) -> str:
        """The path that its dims go by."""
        return ".".join((*self.layer, self.call) if self.call else self.layer)

    @property
    def type(self) -> TensorType:
        assert self.inferred is not None, self
        return self.inferred

    @property
    def facts(self) -> Facts:
        assert self.settled is not None, self
        return self.settled

    @property
    def options(self) -> Mapping[str, Any]:
        return self.facts.options

    @property
    def traits(self) -> LayerClass:
        """Its class, in a graph without mistakes."""
        assert self.op is not None, self
        return self.op

    @property
    def class_name(self) -> str:
        return self.traits.name

    @property
    def loop(self) -> Region | None:
        return self.region.loop if self.region else None

    @property
    def is_random(self) -> bool:
        return bool(self.op and self.op.draws and self.op.draws(self.options))

    @property
    def reads_index(self) -> bool:
        return self.facts.stepwise and self.traits.reads_index

    @property
    def has_state(self) -> bool:
        """Whether it carries something from step to step."""
        return self.op is PREV or (self.facts.stepwise and not self.reads_index)

    @property
    def varies(self) -> bool:
        """Whether in a loop it gives another value at each step, on equal inputs."""
        is_stepwise = self.op is PREV or self.facts.stepwise
        return is_stepwise or self.is_random or self.traits.mixes_rows

    @property
    def is_structure(self) -> bool:
        """Whether it starts or ends a loop or branches."""
        return self.leaves is not None or self.traits.opens is not None

    def named_dims(self, but_for: str = "") -> set[Dim]:
        """The dims in its settled options."""
        values = (value for name, value in self.options.items() if name != but_for)
        items = (x for v in values for x in (v if isinstance(v, tuple) else (v,)))
        return {item for item in items if isinstance(item, Dim)}

    def reach(self, dim: Dim) -> Reach:
        """How far it looks along a dim of its inputs."""
        declared = self.traits.reach(self.options) if self.traits.reach else {}
        if dim in declared:
            return declared[dim]
        is_kept = dim in self.type.dims and dim not in self.named_dims()
        return HERE if is_kept and not self.traits.mixes_rows else EVERYWHERE

    def tensor(self, option: str) -> Node | None:
        return self.inputs[self.slots[option]] if option in self.slots else None

    def original(self) -> Node:
        """The node whose value this one has, past any other names for it."""
        node = self
        while node.op is COPY:
            node = node.inputs[0]
        return node


_FIELDS_OF = attrgetter(*(field.name for field in fields(Node)))

# A layer of a scope.
Member = Node | Scope


def path_of(member: Member) -> Path:
    return member.layer if isinstance(member, Node) else member.path


def holder_of(member: Member) -> Scope | None:
    """The scope that a layer stands in. The network itself has none."""
    return member.scope if isinstance(member, Node) else member.parent


@dataclass
class Tuning:
    """A layer's `lora`, `weight_noise` and `weight_dropout`.

    `trained` are the layers in it whose adapters train: nothing but `lora` freezes them.
    """

    lora: Lora | None
    noise: float | None
    dropout: float | None
    trained: set[Node | Scope] = field(default_factory=set)


@dataclass(eq=False)
class Graph:
    """A network. After pass 2, `nodes` is in dependency order and each has its type.

    Attributes:
        sharers: For each layer with `weights_of`, the layer that it names.
        tunings: For each layer that has its weights changed, how.
        searches: The loops with a `choice`, by path.
        parts: What `--only` has cut it down to. Without any, it is the whole model.
    """

    spec: Spec
    root: Scope
    nodes: list[Node] = field(default_factory=list)
    scopes: list[Scope] = field(default_factory=list)
    inputs: dict[str, Node] = field(default_factory=dict)
    outputs: dict[str, Node] = field(default_factory=dict)
    losses: dict[str, Node] = field(default_factory=dict)
    searches: dict[str, Region] = field(default_factory=dict)
    sharers: dict[Node | Scope, Node | Scope] = field(default_factory=dict)
    tunings: dict[Node | Scope, Tuning] = field(default_factory=dict)
    parts: tuple[str, ...] = ()

    @property
    def searched(self) -> dict[str, Node]:
        """Each search's choice by its loop's path, and as `PATH/NAME` its other outputs."""
        found = {}
        for path, loop in self.searches.items():
            if loop.choice:
                found[path] = loop.choice
                found |= {f"{path}/{name}": node for name, node in loop.along.items()}
        return found

    @property
    def roots(self) -> list[Node]:
        """What the model computes: outputs, losses and searches, each group by name."""
        groups = (self.outputs, self.losses, self.searched)
        return [group[name] for group in groups for name in sorted(group)]

    def add(
        self,
        scope: Scope,
        layer: Path,
        position: Position,
        op: LayerClass | None = None,
    ) -> Node:
        node = Node(len(self.nodes), scope, scope.region, layer, position, op=op)
        self.nodes.append(node)
        return node
