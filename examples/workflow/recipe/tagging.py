"""Two jobs around the rendering: one before it, and one that uses the model."""

# Sisyphus is on no registry, so mypy cannot see it.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

import runpy
from collections.abc import Iterator

from sisyphus import Job, Task, tk


class CountTagsJob(Job):
    def __init__(self, corpus: str) -> None:
        self.corpus = corpus
        self.out_count = self.output_var("count")

    def tasks(self) -> Iterator[Task]:
        yield Task("run", mini_task=True)

    def run(self) -> None:
        self.out_count.set(len(set(self.corpus.split())))


class RunModelJob(Job):
    def __init__(self, model: tk.Path) -> None:
        self.model = model
        self.out_shape = self.output_var("shape")

    def tasks(self) -> Iterator[Task]:
        yield Task("run", mini_task=True)

    def run(self) -> None:
        model = runpy.run_path(self.model.get_path())["Model"]()
        logits = model(data=[[[0.0] * 8] * 5], data_lens=[5])["logits"]
        self.out_shape.set(logits.shape.as_list())
