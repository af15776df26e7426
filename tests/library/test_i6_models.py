"""The library's modules equal those of i6_models, whose weights the shipped maps move."""

import pytest
import torch
import torch.nn.functional as F

from tests.library.peers import assert_both_targets_give, mapped, randomized

pytestmark = [pytest.mark.slow, pytest.mark.reference]
X = torch.randn([1, 13, 8], generator=torch.Generator().manual_seed(0))
REAL = torch.ones([1, 13], dtype=torch.bool)
NO_DROPOUT = {"dropout": 0.0, "dropout_broadcast_axes": None}


@pytest.fixture(autouse=True)
def needs_i6_models():
    pytest.importorskip("i6_models")


def spec_of(include, layer, inputs="x: {shape: [batch, time, 8]}", name="encoder"):
    return f"""
    include: netgen:{include}
    dims: {{time: dynamic, other: dynamic}}
    inputs: {{{inputs}}}
    network: {{{name}: {{{layer}}}, output: {name}}}
    """


def test_log_mel():
    from i6_models.primitives import feature_extraction as theirs

    samples = torch.randn([1, 4000])
    config = theirs.LogMelFeatureExtractionV1Config(
        16000, 0.025, 0.01, 60, 7600, 1e-10, 80, False
    )
    expected, _ = theirs.LogMelFeatureExtractionV1(config)(
        samples, torch.tensor([4000])
    )
    for name in "log_mel", "log_mel_frontend":
        spec = spec_of(
            "log_mel", f"class: {name}, from: x", "x: {shape: [batch, time]}"
        )
        assert_both_targets_give(expected, spec, None, x=samples)


def test_vgg(tmp_path):
    from i6_models.parts.frontend import vgg_act as theirs

    config = theirs.VGG4LayerActFrontendV1Config(
        8,
        32,
        64,
        64,
        32,
        (3, 3),
        None,
        (2, 2),
        None,
        None,
        (2, 1),
        None,
        None,
        F.relu,
        6,
    )
    peer = theirs.VGG4LayerActFrontendV1(config).requires_grad_(False)
    spec = spec_of(
        "vgg", "class: vgg_subsampling, from: x, out_dim: 6, pool1: 2", name="frontend"
    )
    weights = mapped(spec, peer.state_dict(), "i6_conformer_v1", tmp_path, "frontend.")
    assert_both_targets_give(peer(X, REAL)[0], spec, weights, x=X)


@pytest.mark.parametrize("position", ["relative", "learned"])
def test_conformer(position, tmp_path):
    from i6_models.assemblies.conformer import conformer_rel_pos_v1 as theirs

    is_learned = position == "learned"
    attention = theirs.ConformerMHSARelPosV1Config(
        8, 2, True, 0.0, is_learned, 16, not is_learned, True, True, 0.0, **NO_DROPOUT
    )
    config = theirs.ConformerRelPosBlockV1Config(
        theirs.ConformerPositionwiseFeedForwardV2Config(
            8, 32, activation=F.silu, **NO_DROPOUT
        ),
        attention,
        theirs.ConformerConvolutionV2Config(
            8, 31, activation=F.silu, norm=torch.nn.BatchNorm1d(8), **NO_DROPOUT
        ),
    )
    peer = randomized(theirs.ConformerRelPosBlockV1(config))
    spec = spec_of(
        "conformer",
        f"class: conformer_block, from: x, repeat: 1, heads: 2, position: {position}",
    )
    name = f"i6_conformer_{'learned' if is_learned else 'rel'}_pos"
    weights = mapped(spec, peer.state_dict(), name, tmp_path, "module_list.0.")
    assert_both_targets_give(peer(X, REAL), spec, weights, x=X)


@pytest.mark.parametrize("version", [1, 2])
def test_conformer_without_positions(version, tmp_path):
    from i6_models.assemblies import conformer as theirs
    from i6_models.parts import conformer as parts

    config = getattr(theirs, f"ConformerBlockV{version}Config")(
        parts.ConformerPositionwiseFeedForwardV1Config(8, 32, 0.0),
        parts.ConformerMHSAV1Config(8, 2, 0.0, 0.0),
        parts.ConformerConvolutionV1Config(8, 31, 0.0, F.silu, torch.nn.BatchNorm1d(8)),
    )
    peer = randomized(getattr(theirs, f"ConformerBlockV{version}")(config))
    spec = spec_of(
        "conformer",
        "class: conformer_block, from: x, repeat: 1, heads: 2, position: none",
    )
    name = f"i6_conformer_v{version}"
    weights = mapped(spec, peer.state_dict(), name, tmp_path, "module_list.0.")
    assert_both_targets_give(peer(X, REAL), spec, weights, x=X)


def test_ebranchformer(tmp_path):
    from i6_models.assemblies.e_branchformer import e_branchformer_v1 as theirs

    config = theirs.EbranchformerBlockV1Config(
        theirs.PositionwiseFeedForwardV1Config(8, 32, 0.0),
        theirs.MHSAV1Config(8, 2, 0.0, 0.0),
        theirs.ConvolutionalGatingMLPV1Config(8, 48, 31, 0.0),
        theirs.MergerV1Config(8, 31, 0.0),
    )
    peer = randomized(theirs.EbranchformerBlockV1(config))
    spec = spec_of(
        "ebranchformer",
        "class: ebranchformer_block, from: x, repeat: 1, heads: 2, position: none",
    )
    weights = mapped(
        spec, peer.state_dict(), "i6_ebranchformer", tmp_path, "module_list.0."
    )
    assert_both_targets_give(peer(X, REAL), spec, weights, x=X)


def test_transformer_decoder_layer(tmp_path):
    from i6_models.assemblies.transformer import transformer_decoder_v1 as theirs

    config = theirs.TransformerDecoderBlockV1Config(
        theirs.ConformerPositionwiseFeedForwardV2Config(
            8, 32, activation=F.relu, **NO_DROPOUT
        ),
        theirs.CausalSelfAttentionV1Config(0.0, None, 0.0, None, 8, 8, 8, 2, True),
        theirs.CrossAttentionV1Config(0.0, None, 0.0, None, 6, 8, 8, 8, 2, True),
    )
    peer, memory = randomized(theirs.TransformerDecoderBlockV1(config)), X[:, :5, :6]
    first = peer.transform_encoder_output(
        memory, torch.tensor([5]), peer.get_initial_state()
    )
    expected, _ = peer(X, torch.tensor([13]), first)
    spec = spec_of(
        "transformer",
        "class: subnetwork, network: {output: layers, layers: "
        "{class: transformer_decoder_layer, from: [x, memory], repeat: 1, heads: 2}}",
        "x: {shape: [batch, time, 8]}, memory: {shape: [batch, other, 6]}",
        name="decoder",
    )
    weights = mapped(
        spec, peer.state_dict(), "i6_transformer_decoder", tmp_path, "module_list.0."
    )
    assert_both_targets_give(expected, spec, weights, x=X, memory=memory)


def test_lstm_lm(tmp_path):
    from i6_models.assemblies.lstm import lstm_v1 as theirs

    block = theirs.LstmBlockV1Config(3, 4, 2, True, 0.0, False)
    peer = randomized(
        theirs.LstmEncoderV1(theirs.LstmEncoderV1Config(5, 3, 0.0, block, 0.0))
    )
    spec = spec_of(
        "language_models",
        "class: lstm_lm, from: x, vocab: 4, embed_dim: 3, hidden_dim: 4",
        "x: {shape: [batch, time], sparse: 5}",
    )
    spec = spec.replace("output: encoder", "output: encoder.layers")
    weights = mapped(spec, peer.state_dict(), "i6_lstm", tmp_path)
    labels = torch.tensor([[1, 4, 0, 2]])
    assert_both_targets_give(
        peer(labels, torch.tensor([4]))[0], spec, weights, x=labels
    )
