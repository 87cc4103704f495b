"""Diffusion transformers on Gaussian-process data.

A *score* is any callable ``score(x, t)`` on ``(batch, N, d)`` sequences. The exact score, unrolled
descent and every network are scores, and the samplers and metrics take any of them.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gpdit.moved import keep_old_paths

__version__ = "0.1.0"

keep_old_paths()

if TYPE_CHECKING:
    from gpdit.api import *  # noqa: F403
else:
    # torch takes seconds to import, so it waits until a name is used. By then the command line
    # is ready for Ctrl-C.
    def __getattr__(name: str) -> object:
        if name.isidentifier() and find_spec(f"gpdit.{name}"):
            return import_module(f"gpdit.{name}")
        if name == "__all__" or (name[:1] != "_" and name in import_module("gpdit.api").__all__):
            return getattr(import_module("gpdit.api"), name)
        raise AttributeError(f"module 'gpdit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*import_module("gpdit.api").__all__, *globals()})
