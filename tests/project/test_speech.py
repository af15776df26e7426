"""examples/speech. `make test-references` runs the tests that need its recordings."""

import importlib
import sys

import pytest

import codegen
from tests.helpers.paths import ROOT

FOLDER = ROOT / "examples" / "speech"
SPECS = sorted(FOLDER.glob("*.yaml"))


def example(name):
    sys.path.insert(0, str(FOLDER))
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(str(FOLDER))


def count_errors(said, heard):
    return example("scoring").count_errors(said, heard)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_a_spec_renders_without_warnings(spec):
    network = codegen.load(spec)
    assert not network.warnings and "class Model" in network.render("torch")


def test_errors_are_counted_by_word():
    errors = count_errors(["a b c", "d", "e"], ["a x c y", "", "e"])
    assert str(errors) == "60.0% (3 of 5)"


@pytest.fixture(scope="module")
def parts():
    recordings = example("recordings")
    if not recordings.SOUNDS.exists():
        pytest.skip("needs Debian's asterisk-core-sounds-en-wav")
    return recordings.read_parts()


@pytest.mark.slow
@pytest.mark.reference
def test_no_two_parts_share_a_text(parts):
    texts = [{recording.text for recording in part} for part in parts]
    assert all(texts) and sum(map(len, texts)) == len(set.union(*texts))


@pytest.mark.slow
@pytest.mark.reference
def test_wav2vec2_hears_a_sentence(parts):
    decode = example("decode")
    (recording,) = [x for part in parts for x in part if x.name == "agent-pass"]
    scores = decode.acoustic_scores(decode.published(decode.PUBLISHED), [recording])
    decoder = decode.build(decode.HERE / "ctc_lm.yaml")
    found = decoder.search(**scores, lm_scale=0, label_reward=0, beam_size=4)
    heard = map(decode.Characters().text, decode.best_labels(found))
    assert count_errors([recording.text], heard).wrong <= 2


@pytest.mark.slow
@pytest.mark.reference
def test_the_streaming_recogniser_hears_the_same_streamed_and_whole(parts):
    stream = example("stream")
    model = stream.build(stream.HERE / "streaming.yaml", stream="time").eval()
    audio = parts.test[0].samples()
    whole = stream.text_of(model(**stream.padded("audio", [audio])))
    assert whole and "".join(stream.heard(model, audio)) == whole
