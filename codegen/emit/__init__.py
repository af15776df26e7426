"""Turns the flat statements of the model's methods into classes, names and lines.

Statements remember their scope. This package groups them into one method for each module
instance, merges equal instances into one class, folds each `repeat` into a `for`, and
names everything.
"""
