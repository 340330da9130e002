"""Importing this keeps the garbage collector off the million lasting objects that imports make.

That saves a quarter of a run's time. It is for processes of our own, and not for a user's program.
"""

import gc
import sys

_MANY_MODULES = 50  # newly imported, after which their objects are exempted
_modules = len(sys.modules)


def _freeze_after_imports(phase: str, _: object) -> None:
    global _modules
    if phase == "start" and len(sys.modules) > _modules + _MANY_MODULES:
        _modules = len(sys.modules)
        gc.freeze()


gc.set_threshold(100_000, 5, 10)
gc.callbacks.append(_freeze_after_imports)
