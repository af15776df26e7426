"""Importing a net dict that a test holds."""

import json

import pytest
import yaml

from codegen import SpecError
from codegen.returnn.importer.translation import import_network
from tests.returnn.importer.case import LABELLED


def write_source(folder, network, inputs=LABELLED):
    path = folder / "net.json"
    path.write_text(json.dumps({"extern_data": inputs, "network": network}, indent=1))
    return path


def imported(folder, network, outputs=(), inputs=LABELLED):
    return import_network(write_source(folder, network, inputs), outputs)


def spec_of(folder, network, outputs=(), inputs=LABELLED):
    return yaml.safe_load(imported(folder, network, outputs, inputs).text)


def warnings_of(folder, network, outputs=()):
    return [found.message for found in imported(folder, network, outputs).warnings]


def errors_of(folder, network, outputs=(), inputs=LABELLED):
    with pytest.raises(SpecError) as caught:
        imported(folder, network, outputs, inputs)
    return [found.message for found in caught.value.diagnostics]
