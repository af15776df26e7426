"""A searched loop as an encoder and the three graphs of RASR's stateful label scorer."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from codegen.export import onnx_graphs
from codegen.export.onnx_call import as_tensors, blame, first_line, shapes_of
from codegen.export.onnx_graphs import Named
from codegen.export.packing import Slot, pack, slot_of, unpack
from codegen.export.rasr_trial import ENCODED, SIZE, first_choices, try_graphs
from codegen.export.scorer_steps import LOG_PROBS, Steps
from codegen.export.splitting import FRAMES, ROW, Split, refusal
from codegen.export.traceable import plain_model, traceable_model
from codegen.export.trials import leaves_no_frame, trials
from codegen.ir.interface import lens_names
from codegen.network import Network
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError

_HYPOTHESES = "hypotheses"


def write_scorer(
    network: Network, name: str, weights: Arrays, folder: Path, note: str
) -> None:
    """Writes the files for the loop `name`, and tries them against `model.search`."""

    def split() -> Split:
        return Split(network._other_part("search")._graph, name)

    parts = split()
    whole = network._other_part("search")._graph
    whole.searches = {name: whole.searches[name]}
    module, model = plain_model(whole, weights)
    cases = trials(whole, lambda batch: first_choices(module, model, batch))
    try:
        writer = _Writer(parts, weights, cases[0][0], folder, note)
    except RunError:
        raise
    except Exception as error:  # the tracer and the exporter have many of their own
        raise refusal(parts.loop.control, first_line(error)) from error
    try:
        writer.write_encoder()
    except Exception as error:
        encoder = split().encoder
        raise blame(encoder, weights, list(encoder.outputs.values()), error) from error
    try:
        writer.write_steps()
        # RASR scores no empty sequence.
        try_graphs(folder, [c for c in cases if not leaves_no_frame(whole, c[0])])
    except Exception as error:
        raise refusal(parts.loop.control, first_line(error)) from error


class _Writer:
    """Runs the plain models once to learn all shapes, and traces the others."""

    def __init__(
        self, split: Split, weights: Arrays, batch: Arrays, folder: Path, note: str
    ) -> None:
        self._folder, self._note = folder, note
        types = {name: node.type for name, node in split.encoder.inputs.items()}
        self._input_shapes = shapes_of(types)
        self._example = as_tensors({name: batch[name] for name in self._input_shapes})
        _, encoder = plain_model(split.encoder, weights)
        _, self._encoder = traceable_model(split.encoder, weights)
        decoder = split.decoder()
        row = ROW if ROW in decoder.inputs else None
        self._types = {name: node.type for name, node in split.encoder.outputs.items()}
        self._plain = Steps(*plain_model(decoder, weights, optimize=False), row)
        module, self._decoder = traceable_model(decoder, weights, optimize=False)
        self._steps = Steps(module, self._decoder, row)
        self._slots: list[Slot] = []
        self._encoded: Named = {}
        if self._types:
            found = encoder(**self._example)
            self._slots = [self._slot(name, found[name]) for name in self._types]
            self._slots += self._memory_slots(found)
            encoded = self._packed(found, self._plain)
            self._encoded = {name: x[:1] for name, x in encoded.items()}

    def write_encoder(self) -> None:
        if not self._types:
            return
        width = self._encoded[ENCODED].shape[2]
        shapes = {ENCODED: ["batch", str(FRAMES), width], SIZE: ["batch"]}
        exported = onnx_graphs.traced(
            torch.nn.ModuleList([self._encoder, self._decoder]),
            lambda inputs: self._packed(self._encoder(**inputs), self._steps),
            self._example,
            self._input_shapes | shapes,
            list(shapes),
        )
        self._save(exported, "encoder", {})

    def write_steps(self) -> None:
        states, shapes = self._example_states()
        given = {f"{name}_in": x for name, x in states.items()}
        token = torch.zeros([3], dtype=torch.int32)

        def update(inputs: Named) -> Named:
            before = {name: inputs[f"{name}_in"] for name in states}
            found = self._steps.update(*self._unpacked(inputs), before, inputs["token"])
            return {f"{name}_out": x for name, x in found.items()}

        ends = {
            f"{name}{end}": shapes[name] for name in states for end in ("_in", "_out")
        }
        updater = self._traced(
            update,
            self._encoded | {"token": token} | given,
            ends | {"token": [_HYPOTHESES]},
            [f"{name}_out" for name in states],
        )
        live = _drop_dead_states(updater, list(states))
        names = {f"{name}{end}": name for name in live for end in ("_in", "_out")}
        self._save(updater, "state_updater", names)

        initializer = self._traced(
            lambda inputs: self._steps.initial(*self._unpacked(inputs)),
            self._encoded,
            {name: [1, *shapes[name][1:]] for name in live},
            live,
        )
        self._save(initializer, "state_initializer", {name: name for name in live})

        scorer = self._traced(
            lambda inputs: {"scores": -inputs[LOG_PROBS]},
            {LOG_PROBS: states[LOG_PROBS]},
            dict.fromkeys((LOG_PROBS, "scores"), shapes[LOG_PROBS]),
            ["scores"],
        )
        self._save(scorer, "scorer", {LOG_PROBS: LOG_PROBS})

    def _slot(self, name: str, x: Tensor) -> Slot:
        dims = self._types[name].dims
        axis = dims.index(FRAMES) if FRAMES in dims else None
        return slot_of(x, self._types[name].batch is not None, axis)

    def _memory_slots(self, found: Named) -> list[Slot]:
        """Keys are [batch, ..., time, head]. Twice the frames show if they have any."""
        longer = found | {
            name: torch.cat([found[name]] * 2, slot.frames_axis)
            for name, slot in zip(self._types, self._slots, strict=True)
            if slot.frames_axis is not None
        }
        once, twice = (self._plain.memories(self._inputs(x)) for x in (found, longer))
        return [
            slot_of(x, x.ndim > 3, x.ndim - 2 if x.shape != y.shape else None)
            for x, y in zip(once, twice, strict=True)
        ]

    def _lens_names(self) -> list[str]:
        types = self._types.items()
        return [lens for name, x in types for lens in lens_names(name, x).values()]

    def _inputs(self, found: Named) -> Named:
        return {name: found[name] for name in (*self._types, *self._lens_names())}

    def _packed(self, found: Named, steps: Steps) -> Named:
        tensors = [found[name] for name in self._types]
        tensors += steps.memories(self._inputs(found))
        pairs = list(zip(tensors, self._slots, strict=True))
        rows = next((x.shape[0] for x, slot in pairs if slot.has_batch), 1)
        frames, size = 1, torch.ones([rows], dtype=torch.int32)
        for x, slot in pairs:
            if slot.frames_axis is not None:
                frames, size = x.shape[slot.frames_axis], found[self._lens_names()[0]]
                break
        return {ENCODED: pack(tensors, self._slots, rows, frames), SIZE: size}

    def _unpacked(self, encoded: Named) -> tuple[Named, list[Tensor]]:
        """The decoder's inputs, and the memories."""
        if not self._slots:
            return {}, []
        tensors = unpack(encoded[ENCODED], self._slots)
        inputs = dict(zip(self._types, tensors, strict=False))
        inputs |= dict.fromkeys(self._lens_names(), encoded[SIZE])
        return inputs, tensors[len(self._types) :]

    def _example_states(self) -> tuple[Named, dict[str, list[int | str]]]:
        """Of three hypotheses, and their shapes. An axis may follow frames or steps."""

        def after(steps: int, encoded: Named) -> Named:
            given, token = self._unpacked(encoded), torch.zeros([3], dtype=torch.int32)
            first = self._plain.initial(*given)
            states = {name: torch.cat([x] * 3) for name, x in first.items()}
            for _ in range(steps):
                states = self._plain.update(*given, states, token)
            return states

        longer = self._encoded and {
            ENCODED: torch.cat([self._encoded[ENCODED]] * 2, dim=1),
            SIZE: self._encoded[SIZE],
        }
        states, others = after(2, self._encoded), after(0, longer)
        shapes: dict[str, list[int | str]] = {}
        for name, x in states.items():
            sizes = enumerate(zip(x.shape, others[name].shape, strict=True))
            shapes[name] = [a if a == b else f"{name}.{axis}" for axis, (a, b) in sizes]
            shapes[name][0] = _HYPOTHESES
        return states, shapes

    def _traced(
        self,
        function: Callable[[Named], Named],
        example: Named,
        shapes: onnx_graphs.Shapes,
        outputs: list[str],
    ) -> Any:
        if self._encoded:
            width = self._encoded[ENCODED].shape[2]
            frames = str(FRAMES) if self._lens_names() else 1
            shapes = {**shapes, ENCODED: [1, frames, width], SIZE: [1]}
        return onnx_graphs.traced(self._decoder, function, example, shapes, outputs)

    def _save(self, model: Any, name: str, states: dict[str, str]) -> None:
        model.doc_string = self._note
        model.metadata_props.clear()
        model.metadata_props.update(states)
        onnx_graphs.save(model, self._folder / f"{name}.onnx")


def _drop_dead_states(updater: Any, names: list[str]) -> list[str]:
    """Gives the states that some score depends on. RASR would copy the others too."""
    live: list[str] = []
    found = {LOG_PROBS}
    while len(found) > len(live):
        live = [name for name in names if name in found]
        read = onnx_graphs.inputs_of(updater, [f"{name}_out" for name in live])
        found |= {name for name in names if f"{name}_in" in read}
    dead = [name for name in names if name not in live]
    onnx_graphs.drop(
        updater, {f"{name}{end}" for name in dead for end in ("_in", "_out")}
    )
    return live
