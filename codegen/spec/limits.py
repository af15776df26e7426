"""How large a spec may be. Each refusal says `limit` and names the one that was passed."""

MAX_FILE_BYTES = 4 * 1024 * 1024
# Levels of lists and mappings in a file, and of brackets and operators in an expression.
# Code that walks either may recurse, so this stays far below Python's stack.
MAX_NESTING = 100
# What all the aliases of one file stand for, in characters.
MAX_ALIAS_EXPANSION = 2_000_000
MAX_EXPRESSION_TERMS = 10_000
MAX_NUMBER_LENGTH = 100
MAX_INCLUDES = 100
MAX_REPEAT = 10_000
# Layers after modules and repeats have been expanded.
MAX_LAYERS = 200_000
# Operations after that, and terms of options that are evaluated for all instances.
MAX_OPERATIONS = 500_000
MAX_EVALUATED_TERMS = 2_000_000
# Levels of modules, subnetworks, repeats, loops and branches.
MAX_SCOPE_DEPTH = 40
# Levels of an option's expression, with those of the params and dims that it uses.
MAX_EVALUATION_DEPTH = 120
# Operators in the arithmetic that gives one dim.
MAX_DIM_OPERATORS = 100
