"""`--depth`, shared by `summary` and `graph`."""

from argparse import ArgumentParser, ArgumentTypeError


def add_depth_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--depth",
        metavar="N",
        type=_parse_depth,
        help="show N levels of modules, loops and branches (default: all)",
    )


def _parse_depth(argument: str) -> int:
    if not argument.isdecimal() or int(argument) < 1:
        raise ArgumentTypeError(f"expected a number of at least 1, got `{argument}`")
    return int(argument)
