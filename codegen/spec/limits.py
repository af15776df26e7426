"""How large a spec may be. Each refusal says `limit` and names the one that was passed."""

# These two are for a spec and its includes together. They bound the time that reading
# takes, and so how late any other refusal can come.
MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_TOKENS = 200_000
# Levels of lists and mappings in a file, and of brackets and operators in an expression.
# Code that walks either may recurse, so this stays far below Python's stack.
MAX_NESTING = 100
# What all the aliases of one file stand for, in tokens.
MAX_ALIAS_EXPANSION = 100_000
MAX_EXPRESSION_TERMS = 10_000
MAX_NUMBER_LENGTH = 100
MAX_NAME_LENGTH = 255
MAX_INCLUDES = 100
MAX_REPEAT = 10_000
# Layers after modules and repeats have been expanded.
MAX_LAYERS = 50_000
# After that: operations together with their operands, and terms of options.
MAX_OPERATIONS = 250_000
MAX_EVALUATED_TERMS = 150_000
# Levels of modules, subnetworks, repeats, loops and branches.
MAX_SCOPE_DEPTH = 40
# Levels of an option's expression, with those of the params and dims that it uses.
MAX_EVALUATION_DEPTH = 120
# Operators in the arithmetic that gives one dim.
MAX_DIM_OPERATORS = 100
# Items of a list, with those of the lists in it and of the params that it uses.
MAX_LIST_ITEMS = 10_000
# Mistakes that one run reports, and how often all instances together may make them.
MAX_ERRORS = 200
MAX_REPEATED_ERRORS = 20_000
