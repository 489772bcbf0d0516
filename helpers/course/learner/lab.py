"""Opens the learner's folder in JupyterLab."""

import os
import sys
import sysconfig
from pathlib import Path

from helpers.course import lessons
from helpers.course.course_error import CourseError
from helpers.course.jupyter import environment


def first_page() -> str:
    """Returns the address of the first lesson.

    >>> first_page()
    '/lab/tree/00_start_here.ipynb'
    """
    return f"/lab/tree/{lessons.select()[0].name}"


def course_arguments(folder: Path) -> list[str]:
    """Returns the JupyterLab options that open the first lesson, on a laptop or a hub."""
    arguments = [
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url={first_page()}",
        "--ServerApp.kernel_spec_manager_class=helpers.course.jupyter.ThisPython",
        "--ContentsManager.pre_save_hook=helpers.course.learner.still_pictures.before_saving",
    ]
    if os.name != "nt":  # A terminal might otherwise get a login shell, which may reset PATH.
        shell = {"shell_command": [os.environ.get("SHELL") or "sh"]}
        arguments.append(f"--ServerApp.terminado_settings={shell!r}")
    return arguments


def course_environment() -> dict[str, str]:
    """Returns variables with which JupyterLab's terminal finds `cuda-course` on its PATH."""
    return environment(PATH=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))


def lab_arguments(folder: Path) -> list[str]:
    """Returns JupyterLab's options for a laptop. It makes its own token, and prints it."""
    arguments = ["--ip=127.0.0.1", *course_arguments(folder)]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")
    has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if sys.platform == "linux" and not has_screen:
        arguments.append("--no-browser")  # A text browser would take over the terminal.
    return arguments


def launch(folder: Path) -> None:
    """Serves `folder` until Ctrl-C."""
    try:
        from jupyterlab.labapp import LabApp
    except ImportError:
        raise CourseError(
            f"JupyterLab is not installed. Open the notebooks in {folder} with another program, "
            "or run: python -m pip install jupyterlab"
        ) from None
    os.environ.update(course_environment())
    print("Starting JupyterLab. If no browser opens, use the address below.", flush=True)
    arguments = lab_arguments(folder)
    os.chdir(folder)  # JupyterLab's terminals start here, so `cuda-course progress` finds it.
    LabApp.launch_instance(argv=arguments)
