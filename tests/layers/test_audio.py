"""`stft` and `mel_filterbank` equal the programs whose conventions they name."""

import subprocess
import sys

import numpy as np
import pytest

from tests.helpers.models import build, each_target

LENS = [1500, 733]
SAMPLES = np.random.default_rng(0).normal(size=[2, 1500]).astype("float32")
# Importing RETURNN would end TensorFlow's eager mode in this process.
IN_RETURNN = """
import sys, numpy, torch
import returnn.frontend as rf
rf.select_backend_torch()
x = torch.tensor(numpy.load(sys.argv[1]))
time, mel = rf.Dim(len(x)), rf.Dim(40)
y, frames = rf.audio.log_mel_filterbank_from_raw(
    rf.convert_to_tensor(x, dims=[time]), in_spatial_dim=time, out_dim=mel,
    sampling_rate=22050,
)
numpy.save(sys.argv[1], y.copy_transpose([frames, mel]).raw_tensor.numpy())
"""


def rows_of(target, expression):
    spec = f"""
    dims: {{time: dynamic}}
    inputs: {{x: {{shape: [batch, time]}}}}
    network:
      output: {expression}
    """
    found = build(spec, target=target).Model()(x=SAMPLES, x_lens=LENS)
    for row, length in enumerate(LENS):
        frames = int(found["output_lens"][row])
        yield SAMPLES[row, :length], np.asarray(found["output"])[row, :frames]


@each_target
@pytest.mark.parametrize("center", [True, False])
def test_torch(target, center):
    import torch

    call = f"stft(x, size=401, stride=160, fft_size=512, center={str(center).lower()}, result=complex)"
    for x, found in rows_of(target, call):
        window = torch.hann_window(401)
        spectra = torch.stft(
            torch.tensor(x), 512, 160, 401, window, center, return_complex=True
        )
        np.testing.assert_allclose(found, torch.view_as_real(spectra.T), atol=1e-4)


@pytest.mark.slow
@pytest.mark.reference
@each_target
@pytest.mark.parametrize("filters", ["librosa", "torch"])
def test_librosa(target, filters):
    librosa = pytest.importorskip("librosa")
    power = "stft(x, size=400, stride=160, fft_size=512, convention=librosa)"
    call = (
        f"mel_filterbank({power}, out_dim=40, min_frequency=50, convention={filters})"
    )
    scale = {"htk": True, "norm": None} if filters == "torch" else {}
    for x, found in rows_of(target, call):
        expected = librosa.feature.melspectrogram(
            y=x,
            sr=16000,
            n_fft=512,
            win_length=400,
            hop_length=160,
            n_mels=40,
            fmin=50,
            **scale,
        )
        np.testing.assert_allclose(found, expected.T, 1e-4)


@pytest.mark.slow
@pytest.mark.reference
@each_target
def test_returnn(target, tmp_path):
    power = "stft(x, size=551, stride=220, fft_size=1024, convention=returnn)"
    call = f"mel_filterbank({power}, out_dim=40, sample_rate=22050, convention=returnn)"
    *_, (x, found) = rows_of(target, call)
    np.save(tmp_path / "x.npy", x)
    subprocess.run([sys.executable, "-c", IN_RETURNN, tmp_path / "x.npy"], check=True)
    np.testing.assert_allclose(np.log10(found), np.load(tmp_path / "x.npy"), atol=1e-4)
