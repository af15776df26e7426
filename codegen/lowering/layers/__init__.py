"""How each layer class is written, in one module for each family."""

import importlib
import pkgutil

from codegen.lowering.op import SHARED as SHARED

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
