"""Turns a flat list of statements into Python classes, whatever library they call.

A target lowers each node to statements that remember their scope. This package groups
them into one method for each module instance, merges equal instances into one class,
folds each `repeat` into a `for`, and names everything.
"""
