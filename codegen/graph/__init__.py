"""Passes 1 and 2: from a spec to a typed graph. Nothing here knows a back end."""

from codegen.graph.building import build_graph
from codegen.graph.nodes import Graph
from codegen.graph.usage import usage_warnings

__all__ = ["Graph", "build_graph", "usage_warnings"]
