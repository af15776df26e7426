"""What the lowerers of one model, and of one of its methods, share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from codegen.diagnostics import Position
from codegen.dims import BEAM
from codegen.ir.nodes import Node, Path, Region
from codegen.lowering.frames import Frame, InnerFrame
from codegen.lowering.references import Member, Variable
from codegen.planning.program import Program
from codegen.pycode.build import tree
from codegen.pycode.tree import Expression, Name

# Of a `cond` and the nodes inside it: whether a compiled graph runs both of its sides.
CondTest = Callable[[Node, Iterable[Node]], bool]


@dataclass
class ModelContext:
    """Each program has its own copies of the nodes, so these go by `Node.serial`.

    Attributes:
        streams: The number of each random node's stream.
        fixed_shapes: Whether no shape may depend on values, as XLA wants it.
        most_axes: The highest rank that all of the framework's kernels take.
        mode: What says whether the model trains, unless its methods are told.
        may_run_both_sides: For each `cond` on a tensor.
        members: The building blocks that the constructors make.
        imports: The modules that `class: python` names, each with a place that does.
    """

    streams: dict[int, int]
    fixed_shapes: bool
    most_axes: int
    mode: Expression | None
    may_run_both_sides: CondTest
    members: dict[int, Member] = field(default_factory=dict)
    imports: dict[str, Position] = field(default_factory=dict)


class MethodContext:
    """The lowering of one method of the model, as far as it has come.

    Attributes:
        exits: The nodes through which values leave a loop or branches, by control node.
        closed: The control nodes of the branches that have been written.
    """

    def __init__(self, model: ModelContext, program: Program) -> None:
        self.model, self.program = model, program
        self.nodes_in: dict[Region | None, list[Node]] = defaultdict(list)
        self.exits: dict[Node, list[Node]] = defaultdict(list)
        for node in program.nodes:
            self.nodes_in[node.region].append(node)
            if node.leaves and node is not node.leaves.control:
                self.exits[node.leaves.control].append(node)
        self.closed: set[Node] = set()
        self.beam_size = Variable(fixed="beam_size", annotation=Name("int"))
        self.training = model.mode or Variable(
            fixed="training", annotation=Name("bool"), default=tree(False)
        )
        self.stream = Variable(fixed="stream", annotation=Name("Stream"))
        self.root = Frame(sizes={BEAM.path: self.beam_size}, most_axes=model.most_axes)
        self.inner_frames: dict[Region, InnerFrame] = {}
        # Those of building blocks, which are prefixes, and those of single tensors.
        self._state_owners: tuple[dict[Path, int], ...] = ({}, {})

    def frame_of(self, region: Region | None) -> Frame:
        return self.inner_frames[region] if region else self.root

    def unique_key(self, node: Node, path: Path, is_tensor: bool) -> Path:
        """The key of a node's state: `path`, unless another node has that."""
        owners = self._state_owners[is_tensor]
        while owners.setdefault(path, node.serial) != node.serial:
            path = (*path[:-1], path[-1] + "_")
        return path
