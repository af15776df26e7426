"""Runs configs in the real RETURNN. It is a script, since RETURNN turns eager mode off.

Each folder among the arguments has `config.py`, the checkpoint `model`, `inputs.npz`
and `job.json`. It gets `results.npz`, laid out as our own model's, or `error.txt`.
"""

import contextlib
import json
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from returnn.config import Config, global_config_ctx
from returnn.log import log
from returnn.tf.native_op import OpMaker
from returnn.tf.network import TFNetwork
from returnn.tf.util.basic import OpCodeCompiler
from returnn.util.basic import BehaviorVersion

PHASE = 0.3  # as in the conformance suite


@contextlib.contextmanager
def constructed(folder, job, **settings):
    config = Config(settings)
    with tf.Graph().as_default(), global_config_ctx(config):
        config.load_file(str(folder / "config.py"))
        BehaviorVersion.set(config.int("behavior_version", None))
        is_search = settings.get("task") == "search"
        # A tensor, as in training: with plain False, loops have no gradients.
        flag = tf.compat.v1.placeholder_with_default(job["training"], ())
        network = TFNetwork(
            config=config,
            train_flag=not is_search and flag,
            eval_flag=not is_search and bool(job["losses"]),
            search_flag=is_search,
        )
        network.construct_from_dict(config.typed_value("network"))
        with tf.compat.v1.Session() as session:
            network.load_params_from_file(str(folder / "model"), session)
            feed = feed_of(network, np.load(folder / "inputs.npz"))
            yield config, network, lambda fetches: session.run(
                fetches, feed
            )  # noqa: B023


def feed_of(network, inputs):
    """Only what RETURNN's engine would feed."""
    feed = {}
    for key, data in network.extern_data.data.items():
        if data.have_batch_axis():
            feed[network.get_global_batch_info().dim] = inputs[key].shape[
                data.batch_dim_axis
            ]
        if key not in network.used_data_keys:
            continue
        assert data.available_for_inference or network.eval_flag, key
        feed[data.placeholder] = inputs[key]
        dynamic = [dim for dim in data.dims if dim.is_dynamic_seq_length()]
        for place, dim in enumerate(dynamic):
            feed[dim.dyn_size] = inputs[
                f"{key}_lens" + f"_{place}" * (len(dynamic) > 1)
            ]
    return feed


def call(folder, job):
    with constructed(folder, job) as (config, network, run):
        fetches, objective = {}, tf.zeros([])
        for name, identifiers in job["outputs"].items():
            assert network.layers[name].is_output_layer()
            dims = [config.typed_dict[identifier] for identifier in identifiers]
            y = network.layers[name].output.copy_transpose(dims, allow_int=False)
            fetches[name] = y.placeholder
            dynamic = [i for i, dim in enumerate(y.dims) if dim.is_dynamic_seq_length()]
            for place, axis in enumerate(dynamic):
                key = f"{name}_lens" + f"_{place}" * (len(dynamic) > 1)
                fetches[key] = y.dims[axis].dyn_size
                is_real = y.get_sequence_mask_broadcast(axis)
                fetches[name] = tf.where(is_real, fetches[name], tf.zeros((), y.dtype))
            if y.dtype == "float32":
                objective += tf.reduce_sum(tf.sin(fetches[name] + PHASE))
        losses = network.get_losses_initialized()[0] if job["losses"] else {}
        assert sorted(losses) == job["losses"]
        for name, loss in losses.items():
            fetches[f"{name}:total"] = loss.get_loss_value_for_objective()
            fetches[f"{name}:count"] = 1 / tf.convert_to_tensor(loss.get_norm_factor())
            objective += fetches[f"{name}:total"]
        trained = network.get_trainable_params()
        gradients = tf.gradients(objective, trained, unconnected_gradients="zero")
        for variable, gradient in zip(trained, gradients, strict=True):
            fetches[f"gradient:{variable.op.name}"] = tf.convert_to_tensor(gradient)
        results = run(fetches)
        run(network.get_post_control_dependencies())
        saved = network.get_saveable_params_list()
        return results | run({f"variable:{v.op.name}": v for v in saved})


def search(folder, job):
    with constructed(folder, job, task="search", beam_size=job["beam_size"]) as found:
        _, network, run = found
        fetches = {}
        for name in job["searches"]:
            best = network.layers[f"{name}_best"]
            fetches[f"{name}:best"] = best.output.get_placeholder_as_batch_major()
            fetches[f"{name}:lens"] = best.output.get_sequence_lengths()
            fetches[f"{name}:scores"] = (
                network.layers[name].get_search_choices().beam_scores
            )
        return run(fetches)


def compile_quickly():
    """Native ops without CUDA and unoptimised, in a cache that no real training reads."""
    OpMaker.with_cuda = False
    OpCodeCompiler.CacheDirName = "netgen_tests/ops"
    link_flags = OpCodeCompiler._transform_ld_flags  # the last on the command line
    OpCodeCompiler._transform_ld_flags = lambda *given: [
        *link_flags(*given),
        "-O0",
        "-g0",
    ]


def main(folders):
    tf.compat.v1.disable_eager_execution()
    log.initialize(verbosity=[0])
    OpMaker.log_stream = log.v3  # the default could be a job's log, closed by then
    compile_quickly()
    for folder in map(Path, folders):
        job = json.loads((folder / "job.json").read_text())
        try:
            with (
                open(folder / "log.txt", "w") as file,
                contextlib.redirect_stdout(file),
            ):
                results = call(folder, job) if job["outputs"] or job["losses"] else {}
                results |= search(folder, job) if job["searches"] else {}
            np.savez(folder / "results.npz", **results)
        except Exception:
            (folder / "error.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(sys.argv[1:])
