"""Random specs over all classes, with numbers, scalars and tensors of any rank as inputs.

The generator knows no shape rule. It tries a layer, and keeps it if the check passes.
"""

import copy
import itertools
import json
from pathlib import Path
from typing import NamedTuple

import yaml

from codegen import SpecError
from codegen.network import load_bytes
from tests.targets.modes import layer_forms as forms

HEAD = {
    "params": {"whole": 2, "real": 0.25, "agreed": True},
    "dims": {"time": "dynamic", "other": "dynamic", "feature": 2, "vocab": 4},
    "inputs": {
        "x": {"shape": ["batch", "time", "feature"]},
        "y": {"shape": ["other", "batch", "feature"]},
        "labels": {"shape": ["batch", "time"], "sparse": "vocab"},
        "row": {"shape": ["batch", "feature"]},
        "table": {"shape": ["vocab", "feature"]},
        "counts": {"shape": ["batch"], "dtype": "int64"},
        "kept": {"shape": ["batch"], "dtype": "bool"},
        "scale": {"shape": []},
        "count": {"shape": [], "dtype": "int32"},
        "flag": {"shape": [], "dtype": "bool"},
    },
}
MOST_ELEMENTS = 3000  # of one row, so that a run stays quick


class Operand(NamedTuple):
    text: str
    dims: tuple = ()
    is_exact: bool = True


class Place(NamedTuple):
    path: tuple  # of the layer around, as outputs name it
    networks: list  # each gets the same layers: a branch has two
    operands: list
    in_loop: bool = False


class Generator:
    def __init__(self, rng, size=14):
        self.rng, self._numbers = rng, itertools.count()
        self.tree = copy.deepcopy(HEAD) | {"network": {}, "outputs": {"x_out": "x"}}
        self._add_wide_input()
        inputs = self._check().inputs
        operands = [Operand(name, node.type.dims) for name, node in inputs.items()]
        root = Place((), [self.tree["network"]], operands)
        self._grow(root, size // 3)
        self._add_block(root, size - size // 3)
        self._add_loss(root)
        self.spec = yaml.safe_dump(self.tree, width=1000, default_flow_style=None)

    def _add_wide_input(self):
        rng = self.rng
        extra = {f"d{i}": 1 for i in range(rng.choice([1, 2, 3, 5, 7, 10, 13]))}
        for dim in rng.sample(sorted(extra), min(3, len(extra))):
            extra[dim] = rng.choice([2, 2, "dynamic"])
        shape = ["batch", "time", "feature", *extra]
        self.tree["dims"] |= extra
        self.tree["inputs"]["wide"] = {"shape": rng.sample(shape, len(shape))}

    def _check(self):
        try:
            return load_bytes(json.dumps(self.tree).encode(), "spec", Path())._graph
        except SpecError:
            return None

    def _operand(self, place, must_be_exact):
        rng = self.rng
        known = [x for x in place.operands if x.is_exact or not must_be_exact]
        numbers = forms.NUMBERS + ["step_index()"] * 12 * place.in_loop
        number = Operand(f"({rng.choice(numbers)})")
        wide = [x for x in known if len(x.dims) > 3]
        pools = [[number], known, known[-3:], wide]
        return rng.choice(rng.choices(pools, [3, 2, 3, 2])[0])

    def _proposal(self, place, form):
        """A layer of this form, and whether its value is exact."""
        a, b, c = (self._operand(place, form in forms.JUMPING) for _ in range(3))
        dims = [str(dim) for dim in a.dims if dim.kind != "batch"] or ["time"]
        some = self.rng.sample(dims, self.rng.randint(1, len(dims)))
        axes = {"AXIS": some[0], "AXES": f"[{', '.join(some)}]"}
        texts = {"A": a.text, "B": b.text, "C": c.text}
        is_exact = form not in forms.ROUNDING and all(x.is_exact for x in (a, b, c))
        if not form.startswith("{"):
            return forms.filled(form, **texts, **axes), is_exact
        layer = yaml.safe_load(forms.filled(form, A="A", B="B", **axes))
        for option, value in layer.items():
            if isinstance(value, str):
                layer[option] = forms.filled(value, **texts)
        return layer, is_exact

    def _grow(self, place, count):
        for _ in range(count):
            form = self.rng.choice(forms.EXACT + forms.JUMPING + forms.ROUNDING)
            for _ in range(6):
                if self._try(place, *self._proposal(place, form)):
                    break
            if place.in_loop and self.rng.random() < 0.3:
                x = self._operand(place, must_be_exact=False)
                self._try(place, f"{x.text} - prev:SELF", x.is_exact)

    def _try(self, place, layer, is_exact):
        """Adds a layer, and an output for it, unless the check refuses that."""
        name = f"n{next(self._numbers)}"
        for network in place.networks:
            network[name] = json.loads(json.dumps(layer).replace("SELF", name))
        self.tree["outputs"][name] = ".".join((*place.path, name))
        graph = self._check()
        if graph and _elements(graph.outputs[name].type.dims) <= MOST_ELEMENTS:
            own = next(n for n in graph.nodes if _is_layer(n, name, place))
            place.operands.append(Operand(name, own.type.dims, is_exact))
            return True
        for holder in (*place.networks, self.tree["outputs"]):
            del holder[name]
        return False

    def _add_block(self, outer, size):
        """Adds a loop, a branch or a subnetwork, with layers and maybe another in it."""
        name = f"n{next(self._numbers)}"
        while True:
            layer = self._block(outer)
            for network in outer.networks:
                network[name] = layer
            if self._check():
                break
        networks = [layer[key] for key in ("network", "then", "else") if key in layer]
        in_loop = outer.in_loop or layer["class"] == "rec"
        inner = Place((*outer.path, name), networks, list(outer.operands), in_loop)
        has_block = len(inner.path) < 3 and self.rng.random() < 0.4
        self._grow(inner, size // 2 if has_block else size)
        if has_block:
            self._add_block(inner, size // 2)
        if "choice" in str(layer.get("network", {}).get("output")):
            self._steer_search(inner)

    def _block(self, place):
        a, b = (self._operand(place, must_be_exact=True).text for _ in range(2))
        body, choose = {"output": "row"}, self.rng.choice
        loop = {"class": "rec", "network": body}
        axis = {"axis": choose(["time", "time", "vocab"]), "direction": choose([1, -1])}
        end = {"end": f"step_index() > {a}", "max_steps": f"min(abs({b}), 3)"}
        sides = {"cond": f"{a} > {b}", "then": body, "else": {"output": "-row"}}
        only_then = {"class": "if", "cond": sides["cond"], "then": body}
        decoder = {
            "embedded": {
                "class": "embedding",
                "from": "prev:output",
                "out_dim": "vocab",
            },
            "output": {"class": "choice", "from": "embedded", "target": "labels"},
        }
        return choose(
            [
                *[loop | axis] * 3,
                *[loop | end] * 4,
                {"class": "rec", "axis": "time", "network": decoder},
                *[{"class": name} | sides for name in ("if_else", "cond")] * 3,
                *[only_then, only_then | {"default": b}] * 2,
                {"class": "subnetwork", "network": body},
            ]
        )

    def _steer_search(self, place):
        """Has the scores read the step's layers, so that search computes those too."""
        (network,) = place.networks
        for x in place.operands:
            axes = ", ".join(str(dim) for dim in x.dims if dim.kind != "batch")
            total = f"sum(1 * {x.text}, axis=[{axes}])" if axes else x.text
            before = network["output"]["from"]
            if x.text in network:
                network["output"]["from"] += f" + softsign({total})"
                if not self._check():
                    network["output"]["from"] = before

    def _add_loss(self, place):
        form = self.rng.choice(forms.LOSSES)
        for _ in range(6):
            self.tree["losses"] = {"cost": self._proposal(place, form)[0]}
            if self._check():
                return
        del self.tree["losses"]


def _is_layer(node, name, place):
    is_inside = len(node.layer) > len(place.path) and node.leaves is None
    return is_inside and node.is_result and node.layer[-1] == name


def _elements(dims):
    count = 1
    for dim in dims:
        count *= dim.size or (3 if dim.is_dynamic else 1)
    return count
