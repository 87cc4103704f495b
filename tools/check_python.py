"""Say in one message why this Python cannot hold the environment of requirements.txt.

Any Python 3 may run this, so it keeps to old syntax.
"""

import platform
import sys
from importlib.util import find_spec

OLDEST, NEWEST = 11, 14  # The minor versions that the package allows and the pinned torch has.


def obstacle(minor: int, system: str, machine: str, has_ensurepip: bool) -> str:
    """The cause and the remedy, or nothing."""
    if (system, machine) == ("Darwin", "x86_64"):
        return (
            "PyTorch has had no build for Intel Macs since 2.2, so use the notebooks on Colab. "
            "On Apple silicon, name an arm64 Python: make PYTHON=PATH."
        )
    if not OLDEST <= minor <= NEWEST:
        return (
            f"The pinned packages need Python 3.{OLDEST} to 3.{NEWEST}, and this is 3.{minor}. "
            f"Name another: make PYTHON=python3.{OLDEST}."
        )
    if not has_ensurepip:
        return (
            "This Python cannot create an environment, because it lacks ensurepip. "
            f"On Debian or Ubuntu, run: sudo apt install python3.{minor}-venv"
        )
    return ""


if __name__ == "__main__":
    has_ensurepip = find_spec("ensurepip") is not None
    message = obstacle(sys.version_info.minor, platform.system(), platform.machine(), has_ensurepip)
    sys.exit(message or 0)
