"""The blocks that each framework has under one name, so that shared blocks can use them.

A generated file gets those of its own framework, and never this module.
"""

import typing

Tensor: typing.TypeAlias = typing.Any
State: typing.TypeAlias = typing.Any
Tensors: typing.Any = None
longest: typing.Any = None
top_indices: typing.Any = None
KeysAndValues: typing.Any = None
ctc_best_path: typing.Any = None
fit_axis: typing.Any = None
run_steps: typing.Any = None
check_beam_size: typing.Any = None
values_per_piece: typing.Any = None
if_long: typing.Any = None
map_recomputing: typing.Any = None
pad_axis: typing.Any = None
sliding_windows: typing.Any = None
