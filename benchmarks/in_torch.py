"""PyTorch: generated layers against i6_models and stock modules, forward and backward."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import codegen
from benchmarks.harness import compare, print_speed, time_call
from benchmarks.models import cases
from codegen.commands.main import main as netgen

SPEC = Path(__file__).with_name("models") / "in_torch.yaml"
Layer = Callable[[Tensor, Tensor], Tensor]


def generated(output: str, state: dict[str, Tensor], weight_map: str) -> Any:
    """One output of the spec, with the peer's weights."""
    module: dict[str, Any] = {"__name__": "generated"}
    exec(codegen.load(SPEC, only=f"outputs.{output}").render("torch"), module)
    model = module["Model"]()
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = f"{folder}/theirs.pt", f"{folder}/ours.npz"
        torch.save(state, theirs)
        flags = ["--only", f"outputs.{output}", "--map", weight_map]
        netgen(["convert", str(SPEC), theirs, ours, *flags])
        model.load_weights(ours)
    return model


def conformer() -> tuple[Layer, Layer]:
    from i6_models.assemblies.conformer import conformer_rel_pos_v1 as i6

    size, dropout = cases.MODEL, {"dropout": 0.1, "dropout_broadcast_axes": None}
    config = i6.ConformerRelPosBlockV1Config(
        i6.ConformerPositionwiseFeedForwardV2Config(
            size, cases.FF, activation=F.silu, **dropout
        ),
        i6.ConformerMHSARelPosV1Config(
            size, cases.HEADS, True, 0.1, False, 16, True, True, True, 0.0, **dropout
        ),
        i6.ConformerConvolutionV2Config(
            size, 31, activation=F.silu, norm=nn.BatchNorm1d(size), **dropout
        ),
    )
    peer = i6.ConformerRelPosBlockV1(config)
    state = {f"module_list.0.{key}": x for key, x in peer.state_dict().items()}
    model = generated("encoder", state, "netgen:i6_conformer_rel_pos")

    def ours(x: Tensor, lens: Tensor) -> Any:
        return model(x=x, x_lens=lens)["encoder"]

    def theirs(x: Tensor, lens: Tensor) -> Any:
        return peer(x, torch.arange(x.shape[1]) < lens[:, None])

    # Without dropout, and without padding, which their convolution reads.
    model.eval(), peer.eval()
    check_equal(ours, theirs, torch.randn([1, 50, size]), torch.tensor([50]))
    model.train(), peer.train()
    return ours, theirs


def blstm() -> tuple[Layer, Layer]:
    peer = nn.LSTM(cases.HIDDEN, cases.HIDDEN, batch_first=True, bidirectional=True)
    state = {
        f"{'bw' if 'reverse' in key else 'fw'}.{key.removesuffix('_reverse')}": x
        for key, x in peer.state_dict().items()
    }
    model = generated("blstm", state, str(SPEC.with_name("blstm_map.yaml")))

    def ours(x: Tensor, lens: Tensor) -> Any:
        return model(frames=x, frames_lens=lens)["blstm"]

    def theirs(x: Tensor, lens: Tensor) -> Any:
        packed = nn.utils.rnn.pack_padded_sequence(x, lens, True, enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(peer(packed)[0], True)[0]

    check_equal(
        ours, theirs, torch.randn([2, 50, cases.HIDDEN]), torch.tensor([30, 50])
    )
    return ours, theirs


def transformer() -> tuple[Layer, Layer]:
    """The batch is both the source and the target."""
    layers = cases.TRANSFORMER_LAYERS
    peer = nn.Transformer(
        cases.MODEL, cases.HEADS, layers, layers, batch_first=True, norm_first=True
    )
    weight_map = str(SPEC.with_name("transformer_map.yaml"))
    model = generated("transformer", peer.state_dict(), weight_map)

    def ours(x: Tensor, lens: Tensor) -> Any:
        return model(x=x, x_lens=lens, target=x, target_lens=lens)["transformer"]

    def theirs(x: Tensor, lens: Tensor) -> Any:
        positions = torch.arange(x.shape[1])
        padding = positions >= lens[:, None]
        y = peer(
            x,
            x,
            tgt_mask=positions > positions[:, None],
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return y * ~padding[..., None]

    model.eval(), peer.eval()
    check_equal(ours, theirs, torch.randn([2, 20, cases.MODEL]), torch.tensor([9, 20]))
    model.train(), peer.train()
    return ours, theirs


def share_of_products(run: Callable[[], None]) -> float:
    """How much of the operators' time is in matrix products and the LSTM's kernel."""
    with torch.profiler.profile() as profile:
        run()
    times = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    products = (
        t for key, t in times.items() if key.endswith("mm") or "rnn_layer" in key
    )
    return float(sum(products) / sum(times.values()))


def check_equal(ours: Layer, theirs: Layer, x: Tensor, lens: Tensor) -> None:
    torch.testing.assert_close(ours(x, lens), theirs(x, lens), rtol=0, atol=1e-3)


def step(layer: Layer, batch: cases.Arrays, in_bfloat16: bool) -> None:
    x = torch.tensor(batch["x"], requires_grad=True)
    with torch.autocast("cpu", enabled=in_bfloat16):
        y = layer(x, torch.tensor(batch["x_lens"]))
    y.float().square().sum().backward()


def main() -> None:
    for name, sides, batch, in_bfloat16 in [
        ("Conformer block", conformer(), cases.conformer_batch(), False),
        ("Conformer block in bfloat16", conformer(), cases.conformer_batch(), True),
        ("Transformer", transformer(), cases.ragged("x", 16, 40, cases.MODEL), False),
        ("BLSTM", blstm(), cases.blstm_batch(), False),
    ]:
        if in_bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            print(f"{name}: left out, since this processor only emulates that type")
            continue
        ours, theirs = (partial(step, side, batch, in_bfloat16) for side in sides)
        found = compare(partial(time_call, ours), partial(time_call, theirs), runs=9)
        print_speed(name, found)
        print(f"  products are {share_of_products(ours):.0%} of ours")


if __name__ == "__main__":
    main()
