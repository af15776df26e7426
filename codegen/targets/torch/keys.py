"""What a name in a weight's path is called in a `state_dict`. This is frozen."""

from __future__ import annotations

# Written out, so that neither Python's version nor PyTorch's can move a key.
_OF_PYTHON = """False None True and as assert async await break class continue def del
    elif else except finally for from global if import in is lambda nonlocal not or pass
    raise return try while with yield"""
_OF_MODULES = """T_destination add_module apply bfloat16 buffers call_super_init children
    compile cpu cuda double dump_patches eval extra_repr float forward get_buffer
    get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia
    named_buffers named_children named_modules named_parameters parameters
    register_backward_hook register_buffer register_forward_hook
    register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
    register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module
    register_parameter register_state_dict_post_hook register_state_dict_pre_hook
    requires_grad set_extra_state set_submodule share_memory state_dict to to_empty train
    training type xpu zero_grad"""
_OF_GENERATED_CLASSES = """after_loop before_loop finish initial_state load_weights losses
    save_weights search start step"""
_STEMS = frozenset(f"{_OF_PYTHON} {_OF_MODULES} {_OF_GENERATED_CLASSES}".split())
RESERVED = _STEMS | {"requires_grad_"}


def key_of(name: str) -> str:
    """Different names have different keys, and a module has no attribute of such a name."""
    if name.startswith("_"):
        return f"{name}_layer"
    stem = name.rstrip("_")
    if stem == "requires_grad":  # with one underscore it is a method
        return f"{name}__"
    return f"{name}_" if stem in _STEMS else name
