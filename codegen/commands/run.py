"""`netgen run`: renders a model, and runs it once."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.counts import parse_count
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import refuse_overwriting, write_file, write_stdout
from codegen.commands.weight_files import add_weights_arguments, warn, weight_files
from codegen.running.frameworks import FRAMEWORKS, is_installed, require


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)
    parser.add_argument(
        "--target",
        choices=list(FRAMEWORKS),
        default="tensorflow",
        help="the framework to run it in (default: %(default)s)",
    )
    batch = parser.add_mutually_exclusive_group()
    batch.add_argument(
        "--inputs",
        metavar="FILE",
        type=Path,
        help="an .npz file with the inputs and their lengths (default: a random batch)",
    )
    batch.add_argument(
        "--length",
        metavar="N",
        type=parse_count,
        default=20,
        help="the padded length of the random batch (default: %(default)s)",
    )
    add_weights_arguments(parser)
    parser.add_argument(
        "--beam-size",
        metavar="N",
        type=parse_count,
        help="search with this beam, instead of calling the model",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="save the results as an .npz file, instead of describing them",
    )


def _require_framework(target: str) -> None:
    other = next(filter(is_installed, FRAMEWORKS), None)
    require(target, f"without `--target {other}`, `run`" if other else "`run`")


def _run(arguments: Namespace) -> Status:
    from codegen.ir.interface import called_outputs

    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    graph, beam_size = network._graph, arguments.beam_size
    if beam_size and not graph.searches:
        lack = "--only keeps none" if graph.parts else "there is none"
        raise CommandError(f"--beam-size needs a loop with a `choice`, and {lack}")
    method = "search" if beam_size else "call"
    if not beam_size and graph.parts and graph.losses and not called_outputs(graph):
        method = "losses"
    if method == "call" and not called_outputs(graph):
        hint = ": give --beam-size to search" if graph.searches else ""
        raise CommandError(f"a call of this model has no outputs{hint}")
    _require_framework(arguments.target)
    if arguments.output:
        read = {"spec": arguments.spec, "inputs": arguments.inputs}
        refuse_overwriting(arguments.output, **read)
    files = weight_files(arguments, arguments.output)

    from codegen.running import arrays, batches, model, results
    from codegen.weights.formats import WeightFiles

    # A framework takes seconds to import, so whatever can fail without it comes first.
    try:
        if arguments.inputs:
            batch = batches.read_batch(graph, arguments.inputs)
        else:
            lens = arguments.length, (arguments.length + 1) // 2
            batch = batches.random_batch(graph, lens)
        reader = WeightFiles(network, warn, arguments.target)
        weights = reader.read(files) if files else None
        given = batch | ({"beam_size": beam_size} if beam_size else {})
        found = model.run_once(network, arguments.target, method, given, weights)
        if arguments.output:
            write_file(Path(arguments.output), arrays.as_npz(found))
        else:
            write_stdout(results.DESCRIPTIONS[method](graph, found))
    except MemoryError as error:
        raise CommandError(str(error) or "out of memory") from error
    return Status.FINE


RUN = Command(
    name="run",
    summary="run a spec's model once, on a random batch or on your own",
    examples=(
        "netgen run model.yaml",
        "netgen run model.yaml --weights w.npz --inputs batch.npz -o results.npz",
        "netgen run model.yaml --weights w.npz --inputs batch.npz --beam-size 12",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
