"""Runs each side of a comparison in a process of its own.

So each has its own peak memory, and RETURNN can turn eager mode off.
"""

import importlib
import multiprocessing
import os
import resource
import time
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.harness import BYTES_PER_RSS_UNIT, Measurement
from benchmarks.models.cases import Arrays

_THREADS = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS")


class Side:
    """`function` is `module.name` in this package. It takes `options`, and gives `Work`."""

    def __init__(self, function: str, **options: object) -> None:
        self.function, self.options = function, options

    def start(self, one_thread: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, self.function, self.options, one_thread)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def results(self) -> Arrays:
        """Waits until the side is ready."""
        results: Arrays = self._receive()
        return results

    def measure(self) -> Measurement:
        self._pipe.send(None)
        return Measurement(*self._receive())

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()

    def _receive(self) -> Any:
        try:
            return self._pipe.recv()
        except EOFError:
            raise SystemExit(f"{self.function} failed") from None


def _serve(pipe: Connection, function: str, options: Arrays, one_thread: bool) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if one_thread:
        os.environ.update(dict.fromkeys(_THREADS, "1"))
    clock = time.process_time if one_thread else time.perf_counter
    module, name = f"{__package__}.{function}".rsplit(".", 1)
    run, results = getattr(importlib.import_module(module), name)(**options)
    pipe.send(results)
    while True:
        pipe.recv()
        start = clock()
        run()
        seconds = clock() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        pipe.send((seconds, peak * BYTES_PER_RSS_UNIT / 1e6))
