"""Flags that take a count, such as the `--depth` of `summary` and `graph`."""

from argparse import ArgumentParser, ArgumentTypeError


def add_depth_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--depth",
        metavar="N",
        type=parse_count,
        help="show N levels of modules, loops and branches (default: all)",
    )


def parse_count(argument: str) -> int:
    if not argument.isdecimal() or not 0 < int(argument) < 2**31:
        message = f"expected a number of at least 1 that fits 32 bits, got `{argument}`"
        raise ArgumentTypeError(message)
    return int(argument)
