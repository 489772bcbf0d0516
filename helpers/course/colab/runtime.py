"""Installs what a Colab runtime lacks. A notebook's first code cell calls `set_up`.

Colab has loaded its own kernel, widgets and NumPy before that cell runs, and its PyTorch needs its
CUDA 12 libraries. So the course is installed without its dependencies, and those packages stay.
This file must not import Numba, because it may have to replace numba-cuda.
"""

import importlib
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from helpers.gpu.diagnosis import NUMBA_CUDA

# The compiler's packages, by the name under which each is imported.
# cuda-core 1.3 refuses the version of cuda-bindings that Colab has.
COMPILER = {"numba.cuda": f"numba-cuda{NUMBA_CUDA}", "cuda.core": "cuda-core>=1.0.1,<1.3"}
# Colab is its own front end. A runtime with no GPU has no numba-cuda, and the simulator needs none.
NOT_NEEDED = ("jupyterlab", "numba-cuda")


def set_up() -> None:
    """Makes this runtime ready for the lessons. If it is ready already, pip is not run."""
    installed = _installed()
    if missing := _missing(installed):
        with TemporaryDirectory() as folder:
            as_they_are = Path(folder, "constraints.txt")
            pins = (f"{name}=={version}\n" for name, version in installed.items())
            as_they_are.write_text("".join(pins), encoding="utf-8")
            _pip_install("--constraint", str(as_they_are), *missing)
    if outdated := _outdated(installed):
        if loaded := [module for module in outdated if module in sys.modules]:
            raise RuntimeError(
                f"The course needs another version of {loaded[0]}, but this session has already "
                "imported it. Choose Runtime > Restart session, and run the cell that installs "
                "the course before any other."
            )
        _pip_install("--no-deps", *outdated.values())
    print("The course is installed.")


def _installed() -> dict[str, str]:
    """Returns each package's version. Of two copies, Python imports the one that is found first."""
    found = reversed([each for each in metadata.distributions() if each.name])
    return {canonicalize_name(each.name): each.version for each in found}


def _missing(installed: dict[str, str]) -> list[str]:
    """Returns the course's dependencies of which no version is installed."""
    wanted = map(Requirement, metadata.requires("cuda-memory-course") or [])
    return [
        str(each)
        for each in wanted
        if each.name not in (*installed, *NOT_NEEDED)
        and (not each.marker or each.marker.evaluate({"extra": ""}))
    ]


def _outdated(installed: dict[str, str]) -> dict[str, str]:
    """Returns the part of COMPILER that this runtime has in another version."""
    if "numba-cuda" not in installed:
        return {}
    return {
        module: text
        for module, text in COMPILER.items()
        if installed.get(Requirement(text).name, "0") not in Requirement(text).specifier
    }


def _pip_install(*arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(f"pip could not install what the course needs.\n{pip.stderr}")
    importlib.invalidate_caches()
