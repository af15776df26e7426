"""netgen compiles YAML network specs to readable, standalone TensorFlow or PyTorch."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from codegen.diagnostics import SpecError
    from codegen.network import Network, load
else:
    # On first use, so that the command is ready for Ctrl-C before it loads the compiler.
    def __getattr__(name):
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "diagnostics" if name == "SpecError" else "network"
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
__all__ = ["Network", "SpecError", "load"]
