"""Weights in each format of file. This needs NumPy, and some formats a framework."""

from codegen.checkout import locate_templates

locate_templates()  # files are read by the same code as in a generated module
