"""Turns the nodes of a program into statements, once for all frameworks.

The statements call functions by neutral names, such as `concat`. A `Dialect` spells
those that its framework has built in, and the others are its building blocks.
"""
