"""Patterns for the paths of layers and weights."""

import fnmatch
import re


def path_matches(path: str, pattern: str) -> bool:
    """Whether `pattern` names the path, or a layer above it.

    `*` stands for any text, and `0..7` for each of those numbers.
    """
    span = re.search(r"(\d{1,9})\.\.(\d{1,9})", pattern)
    if span is None:
        return any(fnmatch.fnmatchcase(path, pattern + end) for end in ("", ".*"))
    numbers = [name for name in path.split(".") if name.isdecimal()]
    return pattern.count("..") <= len(numbers) and any(
        path_matches(path, pattern.replace(span[0], number, 1))
        for number in numbers
        if int(span[1]) <= int(number) <= int(span[2])
    )
