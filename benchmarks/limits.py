"""Gives `netgen render` specs past each limit: a refusal may take 3 s and 1 GB.

With arguments, it runs only the cases whose names hold one of them.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import BYTES_PER_RSS_UNIT, print_goal
from codegen.spec import limits

HEAD = """\
dims: {time: dynamic, feature: 3}
inputs: {x: {shape: [batch, time, feature]}}
"""
LINEAR = "class: linear, from: x, out_dim"
FULL = limits.MAX_FILE_BYTES - 1000


def spec(output: str, extra: str = "") -> str:
    return f"{HEAD}{extra}\nnetwork:\n  output: {output}\n"


def lines(template: str, count: int) -> str:
    """`template` for 1 to `count`, with `THIS` and `LAST` as that number and one less."""
    return "".join(
        template.replace("THIS", str(n + 1)).replace("LAST", str(n)) + "\n"
        for n in range(count)
    )


def params(first: str, link: str, count: int) -> str:
    return f"params:\n  p0: {first}\n" + lines(f"  pTHIS: {link}", count)


def modules(count: int, layers: str, first: str = "output: relu(x)") -> str:
    module = "  mTHIS: {inputs: [x], network: {" + layers + "}}"
    text = f"modules:\n  m0: {{inputs: [x], network: {{{first}}}}}\n"
    return spec(f"{{class: m{count}, from: x}}", text + lines(module, count))


def repeated(layer: str, *counts: object, extra: str = "") -> str:
    for count in counts:
        layer = f"{{class: subnetwork, from: x, repeat: {count}, network: {{output: {layer}}}}}"
    return spec(layer, extra)


def aliases(link: str) -> str:
    return spec("x", params("&p0 {a: b}", f"&pTHIS {link}", 40))


def including(count: int, text: Callable[[int], str]) -> dict[str, str]:
    files = {f"{n}.yaml": text(n) for n in range(count)}
    return {"spec.yaml": spec("x", f"include: [{', '.join(files)}]"), **files}


def terms(term: str, count: int) -> str:
    return "+".join([term] * count)


TWICE = "a: {class: mLAST, from: x}, output: {class: mLAST, from: a}"
TOO_LONG = terms("x", limits.MAX_EXPRESSION_TERMS + 1)
LONGEST = terms("x", limits.MAX_EXPRESSION_TERMS)
# Each gives the spec, or all files by name.
CASES: dict[str, Callable[[], str | dict[str, str]]] = {
    "size, just": lambda: "#" * (limits.MAX_FILE_BYTES + 1),
    "size, far": lambda: "a: b\n" * limits.MAX_FILE_BYTES,
    "nesting, just": lambda: spec("[" * 99 + "]" * 99),
    "nesting, far": lambda: "[" * FULL,
    "nesting, behind a long list": lambda: "[" + "a," * (FULL // 2) + "[" * 200,
    "nesting, behind blank lines": lambda: "\n" * FULL + "[" * 200,
    "aliases, just": lambda: spec("x", params("&p0 " + "a" * 1000, "*p0", 2000)),
    "aliases, doubling": lambda: aliases("[*pLAST, *pLAST]"),
    "aliases, merging": lambda: aliases("{<<: [*pLAST, *pLAST]}"),
    "aliases, of expressions": lambda: spec("x", params(f"&p0 {LONGEST}", "*p0", 99)),
    "expression, just": lambda: spec(TOO_LONG),
    "expression, far": lambda: spec(terms("x", FULL // 2)),
    "expression, far, in quotes": lambda: spec(f'"{terms("x", FULL // 2)}"'),
    "expression, many": lambda: spec("x") + lines(f"  aTHIS: {TOO_LONG}", 200),
    "expression, behind long ones": lambda: spec("x")
    + lines(f"  aTHIS: {LONGEST}", 200)
    + f"  b: {TOO_LONG}",
    "expression, nested, just": lambda: spec("(" * 101 + "x" + ")" * 101),
    "expression, nested, far": lambda: spec("-" * FULL + "x"),
    "expression, comparisons": lambda: spec("x < (" * 40 + "x" + ") < x" * 40),
    "number, just": lambda: spec("x * " + "9" * 101),
    "number, far": lambda: spec("x * " + "9" * FULL),
    "arithmetic, just": lambda: spec("x", "params: {p: 2 ** 63}"),
    "arithmetic, tower": lambda: spec("x * 9 ** 9 ** 9 ** 9"),
    "arithmetic, huge power": lambda: spec("x * 9 ** 999999999999"),
    "arithmetic, squares": lambda: spec("x", params("3", "pLAST * pLAST", 99)),
    "arithmetic, size of a dim": lambda: spec(f"{{{LINEAR}: 2 ** 31}}"),
    "arithmetic, sum of lengths": lambda: spec(
        "x", params(f"time+{terms('1', 9000)}", "", 0)
    ),
    "params, chain": lambda: spec("x", params("p9999", "pLAST + 1", 9999)),
    "params, doubling lists": lambda: spec(
        "{class: python, from: x, function: 'a:b', kwargs: {a: p50}}",
        params("1", "[pLAST, pLAST]", 50),
    ),
    "params, nested lists": lambda: spec(
        "{class: python, from: x, function: 'a:b', kwargs: {a: p5000}}",
        params("1", "[pLAST]", 5000),
    ),
    "includes, just": lambda: including(101, lambda n: f"params: {{p{n}: 1}}"),
    "includes, far": lambda: including(5000, lambda n: f"params: {{p{n}: 1}}"),
    "includes, chain": lambda: including(500, lambda n: f"include: {n + 1}.yaml"),
    "includes, large": lambda: including(
        101, lambda n: "params:\n" + lines(f"  p{n}_THIS: 1", 20_000)
    ),
    "includes, of comments": lambda: including(101, lambda n: "{}" + "\n#" * 2**19),
    "includes, of one file": lambda: {
        **including(101, lambda n: f"params: {{p{n}: 1}}"),
        "0.yaml": f"include: [{'1.yaml, ' * 50_000}]",
    },
    "repeat, behind a long chain": lambda: repeated("x", limits.MAX_REPEAT + 1)
    + "  a0: x\n"
    + lines("  aTHIS: {class: linear, from: aLAST, out_dim: feature}", 10_000),
    "repeat, just": lambda: repeated("x", limits.MAX_REPEAT + 1),
    "repeat, far": lambda: repeated("x", 10**18),
    "depth, just": lambda: modules(40, "output: {class: mLAST, from: x}"),
    "depth, far": lambda: modules(5000, "output: {class: mLAST, from: x}"),
    "depth, of doubling modules": lambda: modules(60, TWICE),
    "layers, just": lambda: repeated("x", 100, limits.MAX_LAYERS // 200),
    "layers, nested repeats": lambda: repeated("x", 10_000, 10_000, 10_000),
    "layers, repeats by a param": lambda: repeated(
        "x", *["10 * n"] * 4, extra="params: {n: 100}"
    ),
    "layers, doubling modules": lambda: modules(30, TWICE),
    "layers, modules that count": lambda: spec(
        "{class: m, from: x, n: 10000, repeat: 10000}",
        "modules: {m: {inputs: [x], params: {n: 1}, network: "
        "{output: {class: relu, from: x, repeat: n}}}}",
    ),
    "layers, written out": lambda: spec("x") + lines("  aTHIS: x", 300_000),
    "operations, just": lambda: repeated(
        terms("x", 1001), limits.MAX_OPERATIONS // 3000 + 1
    ),
    "operations, far": lambda: repeated(LONGEST, 10_000),
    "operations, in modules": lambda: modules(12, TWICE, f"output: {LONGEST}"),
    "operations, wide calls": lambda: repeated(
        f"'concat({', '.join(['x'] * 9000)})'", 10_000
    ),
    "options, repeated": lambda: repeated(
        f"{{{LINEAR}: dim_of(x)+{terms('1', 999)}}}", 10_000
    ),
    "options, in modules": lambda: spec(
        "{class: m, from: x, repeat: 10000}",
        f"modules: {{m: {{inputs: [x], params: {{p: {terms('1', 9000)}}}, "
        "network: {output: x * p}}}",
    ),
    "mistakes, in each instance": lambda: repeated("{class: lnear, from: xx}", 9999)
    + "  z: x * 9 ** 999",
    "mistakes, many in each instance": lambda: repeated(
        "{class: relu, from: x" + lines(", keyTHIS: 1", 150).replace("\n", "") + "}",
        9999,
    )
    + "  z: x * 9 ** 999",
    "name": lambda: spec("x") + f"  ? {'a' * 10**6}\n  : x",
    "rank": lambda: spec("x").replace("feature]", "feature" + ", 2" * 5000 + "]"),
    "mistakes": lambda: spec("x") + lines("  layerTHIS: layrLAST", 20_000),
}


def refuse(files: dict[str, str]) -> tuple[str, float, float]:
    """The first line that names a limit, the CPU seconds and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        netgen = [sys.executable, "-m", "codegen", "render", f"{folder}/spec.yaml"]
        command = ["sh", "-c", 'ulimit -t 10; exec "$@"', "sh", *netgen]
        with subprocess.Popen(command, stdout=errors, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        messages = (line.decode().partition(": error: ")[2] for line in errors)
        named = next(
            (message.strip() for message in messages if "limit" in message), ""
        )
    if process.returncode != 2 or not named:
        named = f"MISSED: no limit is named, and the status is {process.returncode}"
    megabytes = usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6
    return named, usage.ru_utime + usage.ru_stime, megabytes


def main() -> None:
    results = []
    for name, make in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            case = make()
            message, seconds, megabytes = refuse(
                {"spec.yaml": case} if isinstance(case, str) else case
            )
            print(
                f"{name:30}{seconds:5.1f} s{megabytes:5.0f} MB  {message}", flush=True
            )
            results.append((seconds, megabytes))
    print_goal("most CPU seconds", max(s for s, _ in results), at_most=3)
    print_goal("most megabytes", max(m for _, m in results), at_most=1000)


if __name__ == "__main__":
    main()
