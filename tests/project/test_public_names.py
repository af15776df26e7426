"""What programs may rely on. A release may add to these literals, and never change them."""

import ast
import inspect
import json
import symtable

import pytest

import codegen
from codegen.commands.dispatch import build_parser
from codegen.weights.map_files import shipped_maps
from tests.helpers.command_line import netgen
from tests.helpers.models import load_text
from tests.helpers.paths import GOLDEN, ROOT

RENDERING = (
    "--only= --target=tensorflow{tensorflow,torch,returnn,returnn-torch,minireturnn} "
    "--no-optimize --xla --precision=float32{float32,bfloat16} --stream="
)
# Positional arguments in their order; flags with their defaults and their choices.
COMMANDS = {
    "render": f"spec --set= -o|--output=- {RENDERING}",
    "hash": "spec --set= --only=",
    "check": f"paths+ --update --set= {RENDERING}",
    "dims": "spec --set= --json",
    "diff": "old? new? --set= --only= --format=text{text,markdown} --git-driver=",
    "summary": "spec --set= --only= --depth= --stream= --json",
    "graph": "spec --set= --depth= -o|--output=- --format={dot,mermaid,svg,png}",
    "schema": "--modules-of= -o|--output=-",
    "run": "spec --set= --only= --target=tensorflow{tensorflow,torch} --inputs= --length=20 "
    "--weights= --move= --beam-size= -o|--output=",
    "convert": "spec --set= --only= source destination --merge-lora --map= --backwards",
    "export": "spec --set= --only= --weights= --move= "
    "--format=onnx{onnx,rasr,savedmodel} --stream= -o|--output=",
    "import": "source -o=- --output= --checkpoint= --weights= --execute --epoch=",
}


def written(action):
    if not action.option_strings:
        return action.dest + (action.nargs or "")
    flag = "|".join(action.option_strings)
    choices = f"{{{','.join(action.choices)}}}" if action.choices else ""
    return flag if action.nargs == 0 else f"{flag}={action.default or ''}{choices}"


def test_the_commands_and_their_flags():
    (commands,) = build_parser()._subparsers._group_actions
    found = {
        name: " ".join(written(a) for a in parser._actions if a.dest != "help")
        for name, parser in commands.choices.items()
    }
    assert found == COMMANDS


def signatures(source, class_name):
    """The public methods of a class, without annotations."""
    (found,) = [
        n for n in ast.parse(source).body if getattr(n, "name", "") == class_name
    ]
    methods = [n for n in found.body if isinstance(n, ast.FunctionDef)]
    for argument in ast.walk(found):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return {
        method.name: ast.unparse(method.args)
        for method in methods
        if method.name.endswith("__") or not method.name.startswith("_")
    }


def test_the_library():
    assert codegen.__all__ == ["Network", "SpecError", "load"]
    defaults = {
        n: p.default for n, p in inspect.signature(codegen.load).parameters.items()
    }
    assert defaults == {"path": inspect.Parameter.empty, "params": None, "only": None}
    only = inspect.signature(codegen.load).parameters["only"]
    assert only.kind is only.KEYWORD_ONLY
    network = signatures(inspect.getsource(codegen.Network), "Network")
    del network["__init__"]  # only `load` makes one
    assert network == {
        "hash": "self",
        "warnings": "self",
        "render": "self, target='tensorflow', *, optimize=True, xla=False, stream=None, precision='float32'",
    }


def test_what_an_error_holds():
    with pytest.raises(codegen.SpecError) as error:
        load_text("inputs: {xs: {shape: [batch]}}\nnetwork: {output: xss}")
    (found,) = error.value.diagnostics
    assert (found.position.line, found.position.column) == (2, 19)
    assert found.position.source.name.endswith("spec.yaml")
    assert (found.severity, found.notes) == ("error", ())
    assert "`xss`" in found.message and "`xs`" in found.hint


def test_the_job():
    source = (ROOT / "codegen" / "sisyphus.py").read_text()
    constructor = signatures(source, "RenderNetworkJob")["__init__"]
    assert (
        constructor
        == "self, spec, params=None, target='tensorflow', *, xla=False, only=None, stream=None, precision='float32'"
    )
    constructor = signatures(source, "ExportNetworkJob")["__init__"]
    assert (
        constructor
        == "self, spec, weights, params=None, *, format='onnx', only=None, stream=None"
    )
    for output in (
        'out_model = self.output_path("model.py")',
        'out_spec = self.output_path("spec.yaml")',
        'out_hash = self.output_var("hash")',
    ):
        assert f"self.{output}" in source


def test_the_generated_module():
    network = codegen.load(GOLDEN / "attention_decoder.yaml")
    source = network.render()
    assert f'\nMODEL_HASH = "{network.hash}"\n' in source
    inputs = "self, *, data, data_lens, labels, labels_lens"
    assert signatures(source, "Model") == {
        "__init__": "self, seed=0",
        "__call__": f"{inputs}, training=False",
        "losses": f"{inputs}, training=False",
        "search": "self, *, data, data_lens, labels=None, labels_lens=None, beam_size",
        "parameters": "self",
        "save_weights": "self, path, only=None, skip=None",
        "load_weights": "self, path, only=None, skip=None",
    }


def test_the_generated_module_for_torch():
    source = codegen.load(GOLDEN / "attention_decoder.yaml").render("torch")
    inputs = "self, *, data, data_lens, labels, labels_lens"
    assert signatures(source, "Model") == {
        "__init__": "self, seed=0",
        "forward": inputs,
        "losses": inputs,
        "search": "self, *, data, data_lens, labels=None, labels_lens=None, beam_size",
        "save_weights": "self, path, only=None, skip=None",
        "load_weights": "self, path, only=None, skip=None",
    }


@pytest.mark.parametrize("target", ["tensorflow", "torch"])
def test_the_methods_of_a_stream(target):
    def added(spec):
        plain, streamed = (
            signatures(load_text(spec).render(target, stream=stream), "Model")
            for stream in (None, "time")
        )
        return dict(streamed.items() - plain.items())

    inputs = "dims: {time: dynamic}\ninputs: {x: {shape: [batch, time, 4]}"
    assert added(inputs + ", y: {shape: []}}\nnetwork: {output: x * y}") == {
        "initial_state": "self, batch_size",
        "step": "self, state, *, x, x_lens, y",
        "finish": "self, state, *, y",
    }
    choice = "{class: choice, from: x, topology: ctc}"
    search = f"{{class: rec, axis: time, network: {{output: {choice}}}}}"
    spec = f"{inputs}}}\nnetwork: {{output: {search}, frames: relu(x)}}\noutputs: "
    for outputs, beam_size in ("[output]", "beam_size"), ("[frames]", "beam_size=None"):
        assert added(spec + outputs) == {
            "initial_state": f"self, batch_size, {beam_size}",
            "step": "self, state, *, x, x_lens",
            "finish": "self, state",
        }


ENGINES = {
    "returnn-torch": "extern_data get_model train_step forward_step model_outputs "
    "forward_callback",
    "minireturnn": "get_model train_step forward_init_hook forward_step "
    "forward_finish_hook",
}


@pytest.mark.parametrize("target", ENGINES)
def test_what_an_engine_finds_in_its_config(target):
    source = codegen.load(ROOT / "examples" / "pipeline" / "tagger.yaml").render(target)
    names = symtable.symtable(source, target, "exec").get_identifiers()
    assert {"MODEL_HASH", "Model", *ENGINES[target].split()} <= set(names)


MAPS = """linear embedding conv1d conv2d norm multihead_attention lstm gpt2 llama qwen2 t5
    wav2vec2 whisper i6_conformer_v1 i6_conformer_v2 i6_conformer_rel_pos
    i6_conformer_learned_pos i6_ebranchformer i6_lstm i6_transformer_decoder"""


def test_the_weight_maps():
    """The others are only parts of these."""
    assert {f"netgen:{name}" for name in MAPS.split()} <= shipped_maps().keys()


def test_the_keys_of_json_output():
    dims = json.loads(netgen("dims", GOLDEN / "blstm_ctc.yaml", "--json").stdout)
    assert list(dims[0]) == ["path", "identifier", "size", "dynamic", "expression"]
    summary = json.loads(netgen("summary", GOLDEN / "blstm_ctc.yaml", "--json").stdout)
    assert " ".join(summary) == "description weights inputs network outputs losses"
    assert " ".join(summary["weights"]) == "total trainable frozen statistics"
    assert " ".join(summary["network"][0]) == (
        "name path class description dims sizes dtype instances weights notes layers"
    )
