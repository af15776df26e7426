"""Lets a checkout work without being installed, as Sisyphus setups often keep one."""

import sys
from functools import cache
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

_NAME = "codegen.templates"


def locate_templates() -> None:
    """Installing moves templates/ into the package. A bare checkout needs that name."""
    if _NAME in sys.modules or util.find_spec(_NAME):
        return
    file = Path(__file__).resolve().parent.parent / "templates" / "__init__.py"
    spec = util.spec_from_file_location(_NAME, file)
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules.setdefault(_NAME, module)  # another thread may have been quicker


@cache
def shared_block(name: str) -> ModuleType:
    """A file of building blocks whose logic the compiler needs too."""
    locate_templates()
    return import_module(f"{_NAME}.shared.blocks.{name}")
