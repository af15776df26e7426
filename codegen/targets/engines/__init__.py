"""The PyTorch module as a config, for RETURNN's PyTorch engine and for MiniReturnn."""

from __future__ import annotations

from dataclasses import dataclass, replace

from codegen.emit.module import Addition, render_module
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph
from codegen.pycode.templating import template
from codegen.targets.engines.config import Feeding, describe_config
from codegen.targets.engines.support import check_engine_support
from codegen.targets.torch import DIALECT

# What the steps' templates define and import.
_NAMES = """backend extern_data model_outputs get_model train_step forward_step
    forward_callback forward_init_hook forward_finish_hook search_vocab rf returnn Dim
    TensorDict batch_dim get_global_config Vocabulary ForwardCallbackIface RunCtx
    get_run_ctx"""
_CALLBACKS = frozenset({"process_seq", "finish"})


@dataclass(frozen=True)
class Engine:
    folder: str
    feeding: Feeding

    def render(
        self,
        graph: Graph,
        canonical: CanonicalForm,
        optimize: bool = True,
        xla: bool = False,
    ) -> str:
        """`xla` changes nothing."""
        addition = Addition(
            folders=("engines", self.folder),
            names=frozenset(_NAMES.split()),
            write=lambda inputs, names: self._steps(graph, inputs, names),
        )
        dialect = replace(DIALECT, hooks=DIALECT.hooks | _CALLBACKS)
        return render_module(
            graph, canonical, dialect, optimize, False, addition=addition
        )

    def _steps(
        self, graph: Graph, inputs: dict[str, list[str]], names: frozenset[str]
    ) -> str:
        check_engine_support(graph, inputs, names)
        config = describe_config(graph, inputs, self.feeding)
        return template(self.folder, "steps.py.jinja").render(config=config)


RETURNN_TORCH = Engine(
    "returnn_torch",
    Feeding(
        tensor='extern_data["{}"].raw_tensor',
        lens='lengths_of(extern_data["{}"])',
        step="rf.get_run_ctx().step",
        epoch="rf.get_run_ctx().epoch",
        forward_epoch="rf.get_run_ctx().epoch",
    ),
)
MINIRETURNN = Engine(
    "minireturnn",
    Feeding(
        tensor='data["{}"]',
        lens='data["{}:size1"]',
        step="run_ctx.global_step",
        epoch="run_ctx.epoch",
        forward_epoch="model._epoch",
    ),
)
