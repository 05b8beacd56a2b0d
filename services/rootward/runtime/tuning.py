"""Tunes the interpreter to the kind of process. Neither changes a result."""

import atexit
import gc
import os


def tune_for_serving() -> None:
    """Call it once all is loaded. A batch's many rows would each time start a cycle search."""
    gc.freeze()
    gc.set_threshold(20_000)


def tune_for_one_pass() -> None:
    """Call it before numpy is loaded. Cycle searches and OpenBLAS's idle threads cost a tenth."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
