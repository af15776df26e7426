"""Renders a tagger in two sizes, and runs each."""

# Sisyphus is on no registry, so mypy cannot see it.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

from sisyphus import tk
from tagging import CountTagsJob, RunModelJob

from codegen.sisyphus import RenderNetworkJob


def py() -> None:
    num_tags = CountTagsJob("DET NOUN VERB DET ADJ NOUN").out_count
    for hidden in (16, 32):
        render = RenderNetworkJob(
            "tagger.yaml", params={"hidden": hidden, "tags": num_tags}
        )
        run = RunModelJob(render.out_model)
        tk.register_output(f"hidden_{hidden}/shape", run.out_shape)
