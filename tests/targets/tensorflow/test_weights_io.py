"""Weights files, against NumPy's own reader and writer."""

import os
import zipfile

import numpy as np
import pytest
import tensorflow as tf

from codegen.templates.tensorflow.blocks.weights_io import load_files, save_npz

ARRAYS = {
    "encoder.0.weight": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "encoder.bias": np.array([0.5, -1], np.float32),
    "encoder2.scale": np.array(3, np.float32),
}


@pytest.fixture
def weights():
    return {name: tf.Variable(np.zeros_like(x)) for name, x in ARRAYS.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.npz"


def loaded(weights):
    return [name for name, weight in weights.items() if weight.numpy().any()]


def test_numpy_reads_what_is_saved(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    save_npz(path.name, {name: tf.Variable(x) for name, x in ARRAYS.items()})
    with np.load(path) as file:
        assert file.files == list(ARRAYS)
        for name, x in ARRAYS.items():
            np.testing.assert_array_equal(file[name], x, strict=True)
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, weights):
    path.write_text("old")
    with pytest.raises(ValueError):
        save_npz(path, weights | {"broken": None})
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_what_numpy_saves_is_loaded(path, weights, save, order, dtype):
    save(path, **{name: x.astype(dtype, order) for name, x in ARRAYS.items()})
    load_files(path, weights)
    for name, x in ARRAYS.items():
        np.testing.assert_array_equal(weights[name].numpy(), x, strict=True)


def test_one_error_lists_every_problem_and_nothing_is_loaded(path, weights):
    arrays = {"encoder.0.weight": np.ones([3, 2]), "encoder.bias": np.ones(2)}
    np.savez(path, step=7, **arrays)
    with pytest.raises(ValueError) as error:
        load_files(path, weights)
    assert str(error.value).splitlines() == [
        f"cannot load {path}:",
        "  encoder.0.weight has shape (3, 2), not (2, 3, 4)",
        "  encoder2.scale is missing",
        "  step is not in the model",
    ]
    assert loaded(weights) == []


def test_a_pickled_array_is_refused(path, weights):
    np.savez(path, **ARRAYS | {"encoder.bias": np.array([{}, {}])})
    with pytest.raises(
        ValueError, match=r"encoder\.bias cannot be read: Object arrays"
    ):
        load_files(path, weights)
    assert loaded(weights) == []


@pytest.mark.parametrize(
    "only, expected",
    [
        ("encoder", ["encoder.0.weight", "encoder.bias"]),
        ("encoder.bias", ["encoder.bias"]),
        (["encoder.0", "encoder.bias"], ["encoder.0.weight", "encoder.bias"]),
    ],
)
def test_a_part_is_loaded_and_the_rest_ignored(path, weights, only, expected):
    np.savez(path, step=7, **ARRAYS | {"encoder2.scale": np.ones(9)})
    load_files(path, weights, only=only)
    assert loaded(weights) == expected


def test_a_missing_folder_is_named(tmp_path, weights):
    with pytest.raises(FileNotFoundError) as error:
        save_npz(tmp_path / "missing" / "weights.npz", weights)
    assert error.value.filename == str(tmp_path.resolve() / "missing")


@pytest.mark.parametrize("only", ["enc", ["encoder", "enc"]])
def test_a_part_that_does_not_exist_is_an_error(path, weights, only):
    np.savez(path, **ARRAYS)
    with pytest.raises(ValueError, match="no weights under enc$"):
        load_files(path, weights, only=only)


@pytest.mark.parametrize("size", [0, 100])
def test_a_file_that_is_no_whole_npz_is_named(path, weights, size):
    np.savez(path, **ARRAYS)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(ValueError, match=r"weights\.npz: it is no \.npz file"):
        load_files(path, weights)


def test_a_missing_file_is_named(path, weights):
    with pytest.raises(FileNotFoundError, match=r"weights\.npz"):
        load_files(path, weights)


def test_an_empty_list_of_parts_is_an_error(path, weights):
    np.savez(path, **ARRAYS)
    with pytest.raises(ValueError, match="`only` names no path"):
        load_files(path, weights, only=[])


def test_a_value_that_float32_cannot_hold_is_refused(path, weights):
    np.savez(path, **ARRAYS | {"encoder.bias": np.array([1, 1e300])})
    with pytest.raises(ValueError, match="bias has a value that float32 cannot hold"):
        load_files(path, weights)
    assert loaded(weights) == []


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_header_and_byte_order_is_read(path, weights, version):
    with zipfile.ZipFile(path, "w") as archive:
        for name, x in ARRAYS.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.lib.format.write_array(file, x.astype(">f4"), version)
    load_files(path, weights)
    for name, x in ARRAYS.items():
        np.testing.assert_array_equal(weights[name].numpy(), x, strict=True)


def test_equal_weights_give_equal_bytes(path, weights, monkeypatch):
    save_npz(path, weights)
    first = path.read_bytes()
    monkeypatch.setattr("time.time", lambda: 1e9)
    save_npz(path, dict(reversed(weights.items())))
    assert path.read_bytes() == first


def test_saving_keeps_a_link_and_the_mode(path, weights):
    path.touch(0o600)
    link = path.with_name("latest.npz")
    link.symlink_to(path.name)
    save_npz(link, weights)
    assert link.is_symlink() and zipfile.is_zipfile(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_saving_does_not_replace_a_pipe(path, weights):
    os.mkfifo(path)
    with pytest.raises(OSError, match="a device or a pipe"):
        save_npz(path, weights)
    assert path.is_fifo()
