"""Random networks with awkward names, each with modules and also written out flat."""

import itertools
from typing import NamedTuple

import yaml

# Python's keywords and builtins, what the generated code and `tf.Module` use, and
# names that would meet others once they are joined, capitalised or normalised.
INPUT_NAMES = """
x x_ time_lens name variables range enumerate zero_padding max_pool Linear InputChecker
math copy typing _x i init inputs l rows größe 层 MODEL_DIM Model output_ seed super
""".split()
NAMES = INPUT_NAMES + """
_ lambda in def None tf self training x_lens __x __call__ parameters losses a a_b b ﬁ fi
in_dim activation name_scope submodules step feature model_dim I a_0 save_weights
""".split()
ACTIVATIONS = ("tanh", "sigmoid", "softsign", "identity")


class Layer(NamedTuple):
    kind: str
    sources: tuple  # paths, as written in the network that holds the layer
    options: dict
    inner: "Network | None" = None


class Network(NamedTuple):
    inputs: list
    layers: dict
    poolings: dict  # for each path that can be read, how often its time was halved


class Generator:
    def __init__(self, rng):
        self.rng = rng
        names = rng.sample(NAMES, len(NAMES))
        self.inputs = rng.sample(INPUT_NAMES, 2)
        names = [name for name in names if name not in self.inputs]
        # A param may share its name with nothing else, and loses to a keyword.
        self.scale, self.act, self.width, *self.names = [
            name for name in names if name not in ("inputs", "copy")
        ]
        self.modules = {}
        for name in rng.sample(self.names, rng.randint(1, 3)):
            self.modules[name] = self.network(rng.sample(self.names, rng.randint(1, 2)))
        self.root = self.network(self.inputs)
        self.outputs = rng.sample(sorted(self.root.poolings), rng.randint(0, 3))
        self.outputs = sorted({"output", *self.outputs})

    def network(self, inputs, may_nest=True):
        rng, layers, poolings = self.rng, {}, dict.fromkeys(inputs, 0)
        free = [name for name in self.names if name not in inputs]
        for name in [*rng.sample(free, rng.randint(0, 3)), "output"]:
            first = rng.choice([list(poolings)[-1]] * 3 + [rng.choice(list(poolings))])
            level = poolings[first]
            second = rng.choice([n for n in poolings if poolings[n] == level])
            layers[name] = layer = self.layer(first, second, may_nest)
            inside = layer.inner.poolings if layer.inner else {}
            step = inside.get("output", layer.kind == "pool")
            count = layer.options.get("repeat")
            for i, path in enumerate(instance_paths(name, count)):
                poolings |= {
                    f"{path}.{n}": level + i * step + inside[n] for n in inside
                }
                poolings[path] = level + (i + 1) * step
            poolings[name] = poolings.pop(name, level + (count or 1) * step)
        return Network(inputs, layers, poolings)

    def layer(self, first, second, may_nest):
        rng, options, inner = self.rng, {}, None
        kinds = ["linear", "widen", "mix", "mix", "pool", *list(self.modules) * 2]
        kind = rng.choice(kinds + ["subnetwork"] * may_nest)
        if kind == "subnetwork":
            inner = self.network(rng.sample(self.names, 2), may_nest=False)
            options["inputs"] = inner.inputs
        elif kind in self.modules:
            inner = self.modules[kind]
            given = {
                self.scale: rng.choice([-2, 0.25, "1 + 1"]),
                self.act: rng.choice(ACTIVATIONS),
                self.width: rng.choice([2, "2 * model"]),
            }
            options = {key: value for key, value in given.items() if rng.random() < 0.4}
        sources = (first, second)[: len(inner.inputs) if inner else 1 + (kind == "mix")]
        keeps_time = len(sources) == 1 or (inner and not inner.poolings["output"])
        if keeps_time and kind != "widen" and rng.random() < 0.4:
            options |= {"repeat": rng.randint(1, 3), "shared": rng.random() < 0.3}
        return Layer(kind, sources, options, inner)

    @property
    def defaults(self):
        return {self.scale: 0.5, self.act: "tanh", self.width: 4}

    def plain(self, kind, name, sources, values):
        """The layers for a kind that holds none. `values` has those of the params."""
        linear = {"class": "linear", "from": sources[0], "out_dim": "model"}
        if kind == "linear":
            return {name: linear | {"activation": values[self.act]}}
        if kind == "widen":
            up = linear | {"out_dim": values[self.width]}
            return {f"{name}_up": up, name: linear | {"from": f"{name}_up"}}
        if kind == "mix":
            return {name: f"tanh({sources[0]} - ({values[self.scale]}) * {sources[1]})"}
        pool = {"class": "pool", "from": sources[0], "mode": "max", "size": 2}
        return {name: pool | {"padding": "same"}}

    def written(self, network, values):
        layers = {}
        for name, (kind, sources, options, inner) in network.layers.items():
            if inner is None:
                layers |= self.plain(kind, name, sources, values)
            else:
                layers[name] = {"class": kind, "from": list(sources)}
            if kind == "subnetwork":
                layers[name]["network"] = self.written(inner, values)
            if options:
                layers[name] |= options
        return layers

    def modular(self, description=""):
        modules = {
            name: {
                "description": description,
                "inputs": module.inputs,
                "params": {self.scale: 0.5, self.act: "tanh"},
                "dims": {self.width: 4},
                "network": self.written(module, {key: key for key in self.defaults}),
            }
            for name, module in self.modules.items()
        }
        network = self.written(self.root, self.defaults)
        outputs = {f"out{i}": path for i, path in enumerate(self.outputs)}
        return self.spec(network, outputs, modules=modules, description=description)

    def flat(self):
        """The same model without modules, subnetworks or repeats."""
        layers, numbers = {}, itertools.count()

        def expand(network, arguments, values, prefix):
            known = dict(zip(network.inputs, arguments, strict=True))
            for name, (kind, sources, options, inner) in network.layers.items():
                sources = [known[source] for source in sources]
                paths = instance_paths(name, options.get("repeat"))
                for path in paths:
                    home = prefix + (paths[0] if options.get("shared") else path)
                    if inner:
                        own = (
                            values if kind == "subnetwork" else self.defaults | options
                        )
                        inside = expand(inner, sources, own, f"{home}.")
                        known |= {f"{path}.{n}": flat for n, flat in inside.items()}
                        sources[0] = inside["output"]
                    else:
                        sources[0] = add(kind, sources, values, home)
                    known[path] = known[name] = sources[0]
            return known

        owners = {}

        def add(kind, sources, values, home):
            name = f"flat{next(numbers)}"
            for key, layer in self.plain(kind, name, sources, values).items():
                path = home + key.removeprefix(name)
                if kind in ("linear", "widen"):
                    owner = owners.setdefault(path, key)
                    is_owner = owner == key
                    layer |= (
                        {"checkpoint_name": path} if is_owner else {"weights_of": owner}
                    )
                layers[key] = layer
            return name

        known = expand(self.root, self.inputs, self.defaults, "")
        outputs = {f"out{i}": known[path] for i, path in enumerate(self.outputs)}
        return self.spec(layers, outputs)

    def spec(self, network, outputs, **sections):
        inputs = {name: {"shape": ["batch", "time", "model"]} for name in self.inputs}
        sections |= {"dims": {"time": "dynamic", "model": 3}, "inputs": inputs}
        return yaml.safe_dump(sections | {"network": network, "outputs": outputs})


def instance_paths(name, count):
    return [f"{name}.{i}" for i in range(count)] if count else [name]
