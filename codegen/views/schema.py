"""A JSON Schema of specs, from the declarations of the layer classes."""

from __future__ import annotations

import inspect
from collections.abc import Container, Mapping
from typing import Any

from codegen.layers import CLASSES, LayerClass, kinds
from codegen.layers.declaration import REQUIRED, Option
from codegen.layers.elementwise import SYNONYMS
from codegen.layers.structure import COMMON_OPTIONS
from codegen.layers.tuning import PATTERNS, TUNING_OPTIONS, LoraKind
from codegen.resolve.placement import NETWORKS
from codegen.spec.files import FORMAT_VERSION, INITIALIZER_SETS
from codegen.spec.interface import DTYPES
from codegen.spec.shipped import shipped_files, shipped_modules
from codegen.spec.syntax import ModuleSpec, Spec

Schema = dict[str, Any]

_SCALAR = ["string", "number", "boolean"]
_DESCRIPTION = {"type": [*_SCALAR, "null"], "description": "Text for the docstring."}


def spec_schema(spec: Spec | None = None) -> Schema:
    """The schema of any spec, or one that also knows the modules of `spec`."""
    built_in = CLASSES | {name: CLASSES[meant] for name, meant in SYNONYMS.items()}
    classes = {name: _class(op) for name, op in built_in.items()}
    # A spec may have a module of its own under such a name, with other settings.
    for modules in shipped_modules().values():
        for name, module in modules.items():
            classes[name] = {**_instance(module), "additionalProperties": True}
    if spec:
        classes |= {name: _instance(module) for name, module in spec.modules.items()}
    return {
        # The newest draft that all editors know.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "netgen spec",
        **_closed(_sections()),
        "definitions": {
            "network": {"type": "object", "additionalProperties": _ref("layer")},
            "layer": _layer(sorted(classes)),
            **{f"option.{n}": _option(o) for n, o in COMMON_OPTIONS.items()},
            **{f"class.{name}": classes[name] for name in sorted(classes)},
        },
    }


def _sections() -> Schema:
    """None is required, since a file that is only included has no `network`."""
    names = {"type": ["string", "array", "null"], "items": {"type": "string"}}
    params = _section("Named numbers, texts and lists. Any option may use one.", {})
    dims = _section(
        "A size, arithmetic over dims, or `dynamic`.",
        {"type": ["integer", "string", "null"], "examples": ["dynamic"]},
    )
    dim = {"type": ["string", "integer"]}
    tensor = {
        "shape": {"type": "array", "items": dim, "description": "Its dims, in order."},
        "dtype": {"enum": [*DTYPES, None]},
        "sparse": {
            "type": ["string", "integer", "null"],
            "description": "The dim that its values are indices into.",
        },
        "description": _DESCRIPTION,
    }
    module = {
        "description": _DESCRIPTION,
        "inputs": {**names, "description": "Its names for the entries of `from`."},
        "params": params,
        "dims": dims,
        "network": _ref("network"),
    }
    return {
        "netgen": {"enum": [FORMAT_VERSION, None], "description": "Format version."},
        "description": _DESCRIPTION,
        "include": {
            **names,
            "items": {"type": "string", "examples": list(shipped_files())},
            "examples": list(shipped_files()),
            "description": "Files with params, dims and modules, or netgen's own.",
        },
        "initializers": {
            "enum": [*INITIALIZER_SETS, None],
            "description": "Whose defaults the first weights follow.",
        },
        "params": params,
        "dims": dims,
        "inputs": _section("The model's arguments.", _closed(tensor, ["shape"])),
        "modules": _section(
            "Reusable networks.", _closed(module, ["inputs", "network"])
        ),
        "network": _ref("network"),
        "outputs": {
            "type": ["string", "array", "object", "null"],
            "items": {"type": "string"},
            "description": "A list of layer names, or `name: expression`.",
        },
        "losses": _section("Loss layers by name.", _ref("layer")),
    }


def _layer(classes: list[str]) -> Schema:
    """An expression, or a mapping. An unknown class may be a module or a param."""
    return {
        "type": [*_SCALAR, "object"],
        "required": ["class"],
        "properties": {
            "class": {
                "description": "A layer class, a module, or a param that names one.",
                "anyOf": [{"enum": classes}, {"type": "string"}],
            },
            **_common_options(but_for=TUNING_OPTIONS),
        },
        "allOf": [
            {
                "if": {
                    "type": "object",
                    "required": ["class"],
                    "properties": {"class": {"const": name}},
                },
                "then": _ref(f"class.{name}"),
            }
            for name in classes
        ],
    }


def _class(op: LayerClass) -> Schema:
    networks = NETWORKS.get(op.name, ())
    own = {name: _option(option) for name, option in op.options.items()}
    own |= {key: _ref("network") for key in networks}
    return _with_options(inspect.cleandoc(op.doc), own, [*op.required, *networks])


def _instance(module: ModuleSpec) -> Schema:
    own = {name: {"description": "A param of the module."} for name in module.params}
    own |= {name: {"description": "A dim of the module."} for name in module.dims}
    return _with_options(module.description, own, [])


def _with_options(doc: str, own: Schema, required: list[str]) -> Schema:
    return _closed(
        {"class": {"description": doc}, **_common_options(), **own}, required
    )


def _common_options(but_for: Container[str] = ()) -> Schema:
    names = (name for name in COMMON_OPTIONS if name not in but_for)
    options = {name: _ref(f"option.{name}") for name in names}
    return {"description": _DESCRIPTION, **options}


def _option(option: Option) -> Schema:
    schema = {"description": option.doc, **_value(option.kind)}
    if option.default is None and "type" in schema:
        schema["type"] = [*schema["type"], "null"]
    elif option.default is not REQUIRED and isinstance(
        option.default, int | float | str
    ):
        schema["default"] = option.default
    return schema


def _value(kind: kinds.Kind) -> Schema:
    """Text is valid for every kind, since it may be a param or an expression."""
    schema: Schema = {}
    if isinstance(kind, kinds.Integer):
        schema = {"type": ["integer", "string"], "minimum": kind.least}
        if kind.allowed:
            schema["anyOf"] = [{"enum": [*kind.allowed]}, {"not": {"type": "number"}}]
    elif isinstance(kind, kinds.Real):
        bounds = {"minimum": kind.least, "exclusiveMaximum": kind.below}
        schema = {"type": ["number", "string"], **bounds}
    elif isinstance(kind, kinds.Boolean):
        return {"type": ["boolean", "string"]}
    elif isinstance(kind, kinds.Keyword):
        schema = {"type": ["string"]}
    elif isinstance(kind, kinds.NewDim | kinds.Axis):
        schema = {"type": ["integer", "string"], "minimum": 1}
    elif isinstance(kind, kinds.ListOf):
        item = _value(kind.item)
        schema = {**item, "items": item}
        if "type" in item:
            schema["type"] = [*item["type"], "array"]
    elif isinstance(kind, LoraKind):
        keys = {"rank": kinds.POSITIVE, "alpha": kinds.NON_NEGATIVE, "paths": PATTERNS}
        schema = _closed({key: _value(x) for key, x in keys.items()}, ["rank"])
        schema["type"] = ["object", "string"]
    if kind.keywords:
        schema["examples"] = list(kind.keywords)  # editors complete these
    return {key: value for key, value in schema.items() if value is not None}


def _section(description: str, entry: Schema) -> Schema:
    return {
        "description": description,
        "type": ["object", "null"],
        "additionalProperties": entry,
    }


def _closed(properties: Mapping[str, Any], required: list[str] | None = None) -> Schema:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": required} if required else schema


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
