"""Gives a search the states that its layers have after a prompt."""

import typing

from codegen.templates.shared.framework import State, Tensor, Tensors


def after_prompt(first: Tensor, steps: Tensor, lens: Tensor) -> Tensor:
    """Of steps [batch, prompt, ...] each row's last, or `first` if it has none."""
    return Tensors.pick(Tensors.concat([first[:, None], steps], 1), lens)


def feed_prompt(step: typing.Callable, state: State, x: Tensor, lens: Tensor) -> None:
    """Has a layer take x [batch, prompt, ...] step by step, once for each row."""
    started = {
        name: y for name, y in state.next.items() if name.startswith(state.prefix)
    }
    frames = Tensors.concat(
        [x, Tensors.zeros([Tensors.shape(x)[0], 1, *Tensors.shape(x)[2:]], x)], 1
    )

    def advance(i: Tensor | int, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        now = state.for_step(tensors, running=i < lens)
        step(frames[:, i][:, None], now)
        return {
            name: Tensors.select(now.running, now.next.get(name, y), y)
            for name, y in tensors.items()
        }

    one_each = {name: y[:, :1] for name, y in started.items()}
    for name, y in Tensors.repeat(Tensors.shape(x)[1], advance, one_each).items():
        state.next[name] = Tensors.broadcast(y, Tensors.shape(started[name]))


def count_prompt(state: State, lens: Tensor) -> None:
    """For a layer that counts its steps."""
    state["position"] = state.next[f"{state.prefix}position"] + lens[:, None]


def remember_prompt(
    attention: typing.Any, state: State, x: Tensor, lens: Tensor
) -> None:
    """Gives an attention's history the keys and values of x [batch, prompt, in]."""
    count_prompt(state, lens)
    batch, size, _ = Tensors.shape(x)
    # In a history, all rows have their last frame at its end.
    positions = Tensors.at_least(Tensors.range(size, x) - size + lens[:, None], 0)
    memory = attention.memory(Tensors.pick(x, positions), positions)
    for name, frames in zip(("keys", "values"), memory, strict=True):
        _, beam, *shape = Tensors.shape(state.next[state.prefix + name])
        frames = Tensors.padded(frames[:, None], shape, in_front=True)
        frames = Tensors.broadcast(frames, [batch, beam, *Tensors.shape(frames)[2:]])
        has_room = not isinstance(shape[-2], int) or shape[-2] > 0
        state[name] = frames if has_room else Tensors.growing(frames, axis=-2)
