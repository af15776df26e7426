"""The difference between two texts, in the form that `patch` reads."""

import difflib
import io


def unified_diff(old: str, new: str, old_title: str, new_title: str) -> str:
    # Unlike `splitlines`, `readlines` breaks only at LF, as `patch` does.
    before, after = io.StringIO(old).readlines(), io.StringIO(new).readlines()
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, old_title, new_title)
    )
