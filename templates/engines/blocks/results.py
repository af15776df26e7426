"""The files of a forward run, in the working folder. Each appears once it is whole."""

import contextlib
import math
import zipfile

import numpy
from returnn.config import get_global_config
from returnn.datasets.util.vocabulary import Vocabulary

from codegen.templates.shared.blocks.npz import replacing_file


class ResultFiles:
    """Takes the results of each sequence, by its tag."""

    def __init__(self) -> None:
        self.open_files = contextlib.ExitStack()
        self.tags: set[str] = set()

    def add(self, tag: str, results: dict[str, numpy.ndarray]) -> None:
        if tag in self.tags:
            raise ValueError(f"two sequences have the tag {tag!r}")
        self.tags.add(tag)
        self._write(str(tag), results)

    def close(self) -> None:
        self.open_files.close()

    def _write(self, tag: str, results: dict[str, numpy.ndarray]) -> None:
        raise NotImplementedError


class OutputFiles(ResultFiles):
    """For each output, forward.NAME.npz has an array for each tag."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.archives = {}
        for name in names:
            file = self.open_files.enter_context(replacing_file(f"forward.{name}.npz"))
            archive = zipfile.ZipFile(file, "w")
            self.archives[name] = self.open_files.enter_context(archive)

    def _write(self, tag: str, results: dict[str, numpy.ndarray]) -> None:
        for name, archive in self.archives.items():
            with archive.open(f"{tag}.npy", "w", force_zip64=True) as stream:
                numpy.save(stream, results[name])


class HypothesisFiles(ResultFiles):
    """For each loop, forward.NAME.py has {tag: [(score, "label label ..."), ...]}."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        options = get_global_config().typed_value("search_vocab")
        self.spell = str
        if options:
            self.spell = Vocabulary.create_vocab(**options).labels.__getitem__
        self.files = {}
        for name in names:
            file = self.open_files.enter_context(replacing_file(f"forward.{name}.py"))
            file.write(b"{\n")
            self.open_files.callback(file.write, b"}\n")
            self.files[name] = file

    def _write(self, tag: str, results: dict[str, numpy.ndarray]) -> None:
        for name, file in self.files.items():
            parts = (results[name + end].tolist() for end in ("", "_lens", "_scores"))
            hypotheses = [
                (score, " ".join(map(self.spell, labels[:length])))
                for labels, length, score in zip(*parts, strict=True)
                if score > -math.inf
            ]
            file.write(f"{tag!r}: {hypotheses!r},\n".encode())
