"""Reading specs: YAML to typed values that know their positions."""

from codegen.spec.reading import parse_spec, read_spec

__all__ = ["parse_spec", "read_spec"]
