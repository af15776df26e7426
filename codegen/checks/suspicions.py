"""Warns of what is a valid model, but seldom the one that was meant."""

from __future__ import annotations

from collections.abc import Iterator

from codegen.diagnostics import Diagnostic, Position
from codegen.ir.nodes import CHOICE, PREV, Graph, Node, Region, Scope
from codegen.ir.reachability import reach
from codegen.layers.audio import mel_filterbank, stft
from codegen.layers.dense import linear
from codegen.layers.losses import cross_entropy, ctc, transducer
from codegen.layers.search import ctc_prefix_score
from codegen.layers.sequence import softmax
from codegen.spec.syntax import Constant, Entry


def suspicions(graph: Graph, used: list[Node]) -> Iterator[Diagnostic]:
    yield from _idle_initials(graph, used)
    yield from _idle_trainables(graph)
    for node in used:
        if node.op is PREV:
            yield from _state_of_a_branch(node)
        elif node.op in (ctc, transducer):
            yield from _blank_among_labels(node)
            yield from _blank_as_end_label(node, graph)
        elif node.op is ctc_prefix_score:
            yield from _other_end_label(node)
        elif node.op is mel_filterbank:
            yield from _misread_spectrum(node)
        if node.op in (CHOICE, cross_entropy, ctc, transducer):
            yield from _wrong_kind_of_scores(node)
    loops = {node.loop for node in used if node.loop}
    loops -= {node.loop for node in used if node.loop and node.reads_index}
    for node in used:
        if node.loop and node.loop in loops:
            yield from _whole_sequence_in_step(node, node.loop)


def _warning(position: Position, message: str, hint: str) -> Diagnostic:
    return Diagnostic(position, message, hint, severity="warning")


def _idle_initials(graph: Graph, used: list[Node]) -> Iterator[Diagnostic]:
    read = {node.entries.get("initial") for node in graph.nodes if node.op is PREV}
    for node in used:
        entry = node.spec.options.get("initial") if node.spec else None
        if node.spec and entry and entry not in read:
            yield _warning(
                entry.position,
                f"`initial` has no effect, since nothing reads `prev:{node.spec.name}`",
                "it is only what `prev:` gives at the first step; "
                "a layer's own state, such as an LSTM's, starts at zero",
            )


def _idle_trainables(graph: Graph) -> Iterator[Diagnostic]:
    for scope in (graph.root, *graph.scopes):
        for member in scope.members.values() if scope.kind != "repeat" else ():
            entry = member.spec.options.get("trainable") if member.spec else None
            if (
                entry
                and member.frozen
                and _says_true(entry)
                and not _adapts(member, graph)
            ):
                yield _warning(
                    entry.position,
                    "`trainable: true` has no effect, since this layer is frozen all the same",
                    "an outer `trainable: false`, `freeze` or `lora` wins, and so does the "
                    "owner in `weights_of`; `freeze` can name single layers",
                )


def _says_true(entry: Entry) -> bool:
    """A param may be true only because that is its default."""
    return isinstance(entry.value, Constant) and entry.value.value is True


def _adapts(member: Node | Scope, graph: Graph) -> bool:
    """Whether it is frozen just by its own `lora`."""
    return member in graph.tunings and member in graph.tunings[member].trained


def _state_of_a_branch(node: Node) -> Iterator[Diagnostic]:
    """`prev:output` in a branch, where the loop has an `output` too."""
    scope, name = node.scope, node.layer[-1]
    around = scope.parent.parent if scope.kind == "branch" and scope.parent else None
    if around and name in around.members:
        yield _warning(
            node.position,
            f"`prev:{name}` is the `{'.'.join(node.layer)}` of this branch's last run, "
            f"not the previous `{around.name}.{name}`",
            f"write `prev:base:{name}` for that; otherwise rename one of the two",
        )


def _whole_sequence_in_step(node: Node, loop: Region) -> Iterator[Diagnostic]:
    """For a loop in which nothing reads the step's index."""
    if node.is_result and node.op is not PREV and loop.dim in node.type.dims:
        if not any(loop.holds(x) and loop.dim in x.type.dims for x in node.inputs):
            yield _warning(
                node.position,
                f"`{node.name}` has all of `{loop.dim}` at each step, "
                "and nothing in its loop reads a single frame",
                "`rec_unstack(x)` is the frame of `x` at this step",
            )


def _blank_among_labels(node: Node) -> Iterator[Diagnostic]:
    target = node.tensor("target")
    vocab = target.type.sparse if target else None
    if (
        vocab
        and "blank" not in node.entries
        and node.options["blank"] + 1 == vocab.size
    ):
        yield _warning(
            node.position,
            f"the blank is the last label of `{vocab}`, "
            "so rows with that label are left out of the loss",
            f"give the input's layer `out_dim: {vocab} + 1`, "
            "or write `blank: -1` if that label is the blank",
        )


def _blank_as_end_label(node: Node, graph: Graph) -> Iterator[Diagnostic]:
    labels = node.inputs[node.slots["target"]].original()
    for choice in filter(None, (loop.choice for loop in graph.searches.values())):
        target, ends = choice.tensor("target"), choice.options["end_label"] or ()
        if target and target.original() is labels and node.options["blank"] in ends:
            yield _warning(
                node.position,
                f"the blank is the `end_label` of `{choice.name}`, which every row of "
                "the target holds, so all rows are left out of the loss",
                f'cut it off: `target: "slice({labels.name}, stop=-1)"`',
            )


def _wrong_kind_of_scores(node: Node) -> Iterator[Diagnostic]:
    scores, name = node.inputs[0].original(), node.class_name
    takes_logits = node.op is not CHOICE or node.options["sample"]
    if scores.op is softmax or (scores.op is linear and not takes_logits):
        found = "probabilities" if scores.op is softmax else "raw logits"
        yield _warning(
            node.position,
            f"`{name}` takes log-probabilities, but is given {found}",
            "give it `log_softmax` of the logits",
        )


def _misread_spectrum(node: Node) -> Iterator[Diagnostic]:
    features = node.inputs[0].type.dims[-1]
    for spectrum in reach([node]):
        if spectrum.op is not stft or spectrum.type.dims[-1] is not features:
            continue
        size, options = spectrum.options["fft_size"], node.options
        if spectrum.options["result"] == "complex":
            yield _warning(
                node.position,
                f"the real and the imaginary part of `{spectrum.name}` are taken for bins",
                "give it `result: power`",
            )
        elif size % 2 and options["convention"] != "torch" and not options["fft_size"]:
            yield _warning(
                node.position,
                f"the filters are for an FFT of {size - 1}, but `{spectrum.name}` has {size}",
                f"write `fft_size: {size}` here",
            )


def _other_end_label(node: Node) -> Iterator[Diagnostic]:
    choice = node.loop.choice if node.loop else None
    if choice and choice.options["end_label"] not in (None, node.options["end_label"]):
        yield _warning(
            node.position,
            f"`{choice.name}` has another `end_label`, which CTC scores as any label",
            "give both the same",
        )
