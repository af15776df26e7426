"""Writes a model with its weights for other programs. This needs a framework."""

from codegen.checkout import locate_templates

locate_templates()  # the stand-ins for some building blocks use others
