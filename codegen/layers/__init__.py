"""The layer classes, one module for each family. Importing a module declares them."""

import importlib
import pkgutil

from codegen.layers.declaration import CLASSES, LayerClass

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["CLASSES", "LayerClass"]
