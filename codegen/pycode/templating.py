"""The Jinja settings and filters that all targets share."""

from functools import cache

import jinja2

from codegen.pycode import formatting
from codegen.pycode.build import literal


def template(target: str, name: str) -> jinja2.Template:
    return _environment().get_template(f"{target}/{name}")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("codegen.templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # a template runs once, so this would only cost time
    )
    environment.filters.update(
        statement=formatting.statement,
        head=formatting.head,
        body=formatting.body,
        docstring=formatting.docstring,
        literal=literal,
    )
    return environment
