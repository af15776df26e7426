"""A whole `netgen render` process, against only importing the libraries it needs."""

import sys
import sysconfig
from pathlib import Path

from benchmarks.harness import compare, measure_process, print_goal

NETGEN = Path(sysconfig.get_path("scripts"), "netgen")
GOLDEN = Path(__file__).parents[1] / "golden"
IMPORTS = "import yaml, jinja2, black"


def main(spec: Path) -> None:
    result = compare(
        lambda: measure_process([str(NETGEN), "render", str(spec)]),
        lambda: measure_process([sys.executable, "-c", IMPORTS]),
    )
    print(f"netgen render {spec.name}: {result.subject}")
    print(f'  python -c "{IMPORTS}": {result.baseline}')
    print_goal("time ratio", result.ratio, at_most=2)
    print_goal("peak memory in MB", result.subject.peak_megabytes, at_most=150)


if __name__ == "__main__":
    main(GOLDEN / "blstm_ctc.yaml")
    main(GOLDEN / "conformer.yaml")
