"""The job under the real Sisyphus, each time in a process of its own."""

import importlib.util
import shutil
import subprocess
import sys

import pytest

import codegen
from codegen.jobs.identity import snapshot
from tests.helpers.paths import GOLDEN

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("sisyphus") is None,
    reason="Sisyphus is on no registry; docs/contributing.md says how to run these tests",
)
ONE_JOB = """
from sisyphus import tk
from codegen.sisyphus import RenderNetworkJob

def py():
    tk.register_output("model.py", RenderNetworkJob("tagger.yaml").out_model)
"""
CHAINED = """
from sisyphus import tk
from codegen.sisyphus import RenderNetworkJob

def py():
    first = RenderNetworkJob(tk.Path("tagger.yaml"), params={"hidden": 4})
    second = RenderNetworkJob(first.out_spec, params={"tags": 9})
    tk.register_output("hash", second.out_hash)
"""


@pytest.fixture
def setup(tmp_path):
    return shutil.copytree(GOLDEN.parent / "examples" / "workflow", tmp_path / "setup")


def python(setup, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=setup,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def manage(setup, config):
    (setup / "work").mkdir(exist_ok=True)
    python(setup, "-m", "sisyphus", "manager", "-r", f"config/{config}.py")
    return sorted((setup / "work" / "codegen" / "sisyphus").iterdir())


def test_a_run_a_cosmetic_edit_and_a_real_edit_give_one_one_and_two_jobs(setup):
    (setup / "config" / "one.py").write_text(ONE_JOB)
    spec = setup / "tagger.yaml"
    (first,) = manage(setup, "one")
    assert codegen.load(spec).hash in (setup / "output" / "model.py").read_text()
    spec.write_text("# renamed\n" + spec.read_text().replace("hidden", "units"))
    assert manage(setup, "one") == [first]
    spec.write_text(spec.read_text().replace("units: 16", "units: 17"))
    assert len(manage(setup, "one")) == 2
    assert codegen.load(spec).hash in (setup / "output" / "model.py").read_text()


def test_the_example_sweep_runs_with_a_delayed_size(setup):
    assert len(manage(setup, "sweep")) == 2
    for hidden in (16, 32):
        shape = setup / "output" / f"hidden_{hidden}" / "shape"
        assert shape.read_text().strip() == "[1, 5, 4]"


def test_the_spec_may_be_the_output_of_another_job(setup):
    (setup / "config" / "chained.py").write_text(CHAINED)
    assert len(manage(setup, "chained")) == 2
    expected = codegen.load(setup / "tagger.yaml", {"hidden": 4, "tags": 9}).hash
    assert expected in (setup / "output" / "hash").read_text()


def test_ids_and_output_names_are_pinned_and_nothing_heavy_is_imported(setup):
    program = """
import sys
from sisyphus import tk
from codegen.sisyphus import RenderNetworkJob

job = RenderNetworkJob("tagger.yaml")
assert RenderNetworkJob(tk.Path("tagger.yaml"), params={"hidden": 16}) is job
print(job.job_id(), job.out_model.path, job.out_spec.path, job.out_hash.path)
print(RenderNetworkJob("tagger.yaml", params={"tags": tk.Variable("/count") + 1}).job_id())
print(sorted({"tensorflow", "jinja2", "black"} & set(sys.modules)))
"""
    assert python(setup, "-c", program).splitlines() == [
        "codegen/sisyphus/RenderNetworkJob.d3d6b642d00294c0 model.py spec.yaml hash",
        "codegen/sisyphus/RenderNetworkJob.b3dba366650bb0de",
        "[]",
    ]


def test_only_delayed_values_reach_the_hasher_of_sisyphus(setup):
    program = """
from unittest import mock
from sisyphus import tk
import codegen.sisyphus as ours

params = {"hidden": 4, "tags": tk.Variable("/count") + 1}
with mock.patch.object(ours, "sis_hash_helper", wraps=ours.sis_hash_helper) as hasher:
    job = ours.RenderNetworkJob("tagger.yaml", params=params)
print({call.args[0] is params["tags"] for call in hasher.call_args_list})
print(job.job_id().endswith("." + job.hash({"spec": "tagger.yaml", "params": params, "target": "tensorflow"})))
"""
    assert python(setup, "-c", program).splitlines() == ["{True}", "True"]


def test_torch_makes_another_job_with_its_module(setup):
    config = ONE_JOB.replace('"tagger.yaml"', '"tagger.yaml", target="torch"')
    (setup / "config" / "one.py").write_text(config)
    (folder,) = manage(setup, "one")
    spec = setup / "tagger.yaml"
    assert folder.name.endswith(snapshot(spec, {}, "torch").job_hash)
    assert not folder.name.endswith(snapshot(spec, {}, "tensorflow").job_hash)
    assert "class Model(nn.Module):" in (folder / "output" / "model.py").read_text()


def test_xla_makes_another_job_with_the_other_forms(setup):
    spec = GOLDEN / "blstm_ctc.yaml"
    config = ONE_JOB.replace('"tagger.yaml"', f"{str(spec)!r}, xla=True")
    (setup / "config" / "one.py").write_text(config)
    (folder,) = manage(setup, "one")
    assert folder.name.endswith(snapshot(spec, {}, "tensorflow", xla=True).job_hash)
    written = (setup / "output" / "model.py").read_text().splitlines()
    assert written[1:] == codegen.load(spec).render(xla=True).splitlines()[1:]


IN_THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from codegen.sisyphus import RenderNetworkJob

def job(tags):
    return RenderNetworkJob("tagger.yaml", params={"tags": tags})

for _ in range(1000):  # Sisyphus has a race of its own while it makes these
    RenderNetworkJob.get_lock()
sys.setswitchinterval(1e-5)
sizes = range(100, 164)
with ThreadPoolExecutor(16) as pool:
    jobs = list(pool.map(job, sizes))
assert [job.params["tags"] for job in jobs] == list(sizes)
assert len({job.job_id() for job in jobs}) == len(sizes)
assert jobs == [job(size) for size in sizes]
print([task._resume for task in jobs[0].tasks()])
"""
DELAYED_IN_A_MAPPING = """
from codegen.sisyphus import RenderNetworkJob

variable = RenderNetworkJob("tagger.yaml").out_hash
for value in (variable, variable + 1):
    try:
        RenderNetworkJob({"dims": {"tags": value}})
    except TypeError as error:
        print(error)
"""


def test_jobs_that_are_created_in_threads_keep_their_specs_and_resume(setup):
    assert python(setup, "-c", IN_THREADS).strip() == "['run']"


def test_a_delayed_value_in_a_mapping_gets_the_hint(setup):
    found = python(setup, "-c", DELAYED_IN_A_MAPPING)
    assert found.count("pass a delayed value in `params`") == 2


STORED_BY_THE_FIRST_RELEASE = """
import pathlib, pickle
from codegen.sisyphus import RenderNetworkJob

job = RenderNetworkJob("tagger.yaml")
for name in "parts", "stream", "precision":
    del job.__dict__[name]
model = pathlib.Path(job.out_model.get_path())
model.parent.mkdir(parents=True)
pickle.loads(pickle.dumps(job)).run()
print(model.read_text())
"""


def test_a_job_that_the_first_release_stored_still_runs(setup):
    found = python(setup, "-c", STORED_BY_THE_FIRST_RELEASE)
    assert codegen.load(setup / "tagger.yaml").hash in found


LATER_JOBS = """
from sisyphus import tk
from codegen.sisyphus import ExportNetworkJob, RenderNetworkJob

def render(**settings):
    return RenderNetworkJob("tagger.yaml", **settings)

def export(weights=tk.Path("/weights.npz"), **settings):
    return ExportNetworkJob("tagger.yaml", weights, **settings)

assert render(precision="float32", only=None, stream=None) is render()
for job in (
    render(precision="bfloat16"),
    render(precision="bfloat16", xla=True),
    render(only="outputs"),
    render(stream="time"),
    export(),
    export(stream="time"),
    export(format="savedmodel"),
    export([tk.Path("/weights.npz"), (tk.Path("/lm.pt"), {"lm": "decoder.lm"})]),
):
    print(job.job_id(), job.out_model.path, job.out_spec.path)
print(export().rqmt)
"""


def test_ids_and_output_names_of_later_settings_and_of_exports_are_pinned(setup):
    assert python(setup, "-c", LATER_JOBS).splitlines() == [
        "codegen/sisyphus/RenderNetworkJob.4c2835a420c09c55 model.py spec.yaml",
        "codegen/sisyphus/RenderNetworkJob.51d75811b7ad8f8e model.py spec.yaml",
        "codegen/sisyphus/RenderNetworkJob.674f4fa11bbd7569 model.py spec.yaml",
        "codegen/sisyphus/RenderNetworkJob.7c75bc3c4dbe25d5 model.py spec.yaml",
        "codegen/sisyphus/ExportNetworkJob.fefe6c2d488f8774 model.onnx spec.yaml",
        "codegen/sisyphus/ExportNetworkJob.d89224d1f6fd0b95 model spec.yaml",
        "codegen/sisyphus/ExportNetworkJob.5bc3587eae5c279e model spec.yaml",
        "codegen/sisyphus/ExportNetworkJob.1b0439ac10365c70 model.onnx spec.yaml",
        "{'cpu': 2, 'mem': 8, 'time': 1}",
    ]


def test_a_precision_reaches_the_module(setup):
    config = ONE_JOB.replace('"tagger.yaml"', '"tagger.yaml", precision="bfloat16"')
    (setup / "config" / "one.py").write_text(config)
    manage(setup, "one")
    assert "tf.bfloat16" in (setup / "output" / "model.py").read_text()
