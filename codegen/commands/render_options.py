"""The options that shape generated source, shared by `render` and `check`."""

from argparse import ArgumentParser, Namespace

from codegen.commands.command import CommandError
from codegen.commands.loading import add_only_argument, load_spec
from codegen.targets import FULL_PRECISION, PRECISIONS, TARGETS, check_target

_DEFAULT_TARGET = "tensorflow"


def add_render_options(parser: ArgumentParser) -> None:
    add_only_argument(parser)
    parser.add_argument(
        "--target",
        choices=list(TARGETS),
        default=_DEFAULT_TARGET,
        help="what to generate code for (default: %(default)s)",
    )
    parser.add_argument(
        "--no-optimize",
        dest="optimize",
        action="store_false",
        help="skip the optimiser; the model and its hash stay the same",
    )
    parser.add_argument(
        "--xla",
        action="store_true",
        help="use the forms that compile under XLA; results and hash stay the same",
    )
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default=FULL_PRECISION,
        help="what TensorFlow multiplies in; weights, losses and the hash stay the same",
    )
    add_stream_argument(parser, "add `initial_state`, `step` and `finish`")


def add_stream_argument(parser: ArgumentParser, effect: str) -> None:
    text = f"take this dynamic dim chunk by chunk: {effect}"
    parser.add_argument("--stream", metavar="DIM", help=text)


def render_spec(spec: str, arguments: Namespace) -> str:
    try:
        check_target(arguments.target, arguments.stream, arguments.precision)
    except ValueError as error:
        raise CommandError(str(error)) from error
    network = load_spec(spec, arguments.overrides, arguments.only)
    return network.render(
        arguments.target,
        optimize=arguments.optimize,
        xla=arguments.xla,
        stream=arguments.stream,
        precision=arguments.precision,
    )


def render_flags(arguments: Namespace) -> list[str]:
    """The flags that make another run generate the same source."""
    flags = []
    for name, value in arguments.overrides:
        flags += ["--set", f"{name}={value}"]
    for part in arguments.only or ():
        flags += ["--only", part]
    if arguments.target != _DEFAULT_TARGET:
        flags += ["--target", arguments.target]
    if not arguments.optimize:
        flags.append("--no-optimize")
    if arguments.xla:
        flags.append("--xla")
    if arguments.stream is not None:
        flags += ["--stream", arguments.stream]
    if arguments.precision != FULL_PRECISION:
        flags += ["--precision", arguments.precision]
    return flags
