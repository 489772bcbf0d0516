"""Reads `--source`, which says from where a Colab runtime will install the course."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit
from zipfile import is_zipfile

from helpers.course.course_error import CourseError

_WHEEL = re.compile(r"cuda_memory_course-[\w.!+]+-py3-none-any\.whl")
# Colab has no SSH key, so such an address is turned into the same repository's https address.
_SSH = re.compile(r"^(?:ssh://git@([\w.-]+)/|git@([\w.-]+):)")


@dataclass(frozen=True)
class Source:
    """Holds what to give to pip, and what else the notebooks need to know about it."""

    for_pip: str
    wheel: Path | None = None  # a file on this machine, which the learner has to upload
    github: str | None = None  # such as "owner/repository/blob/main"

    def link(self, path: str) -> str:
        """Returns the address at which Colab opens a notebook of the repository on GitHub.

        >>> read_source("git@github.com:school/gpu.git").link("for colab/00.ipynb")
        'https://colab.research.google.com/github/school/gpu/blob/main/for%20colab/00.ipynb'
        """
        return "https://colab.research.google.com/github/" + quote(f"{self.github}/{path}")


def read_source(text: str) -> Source:
    """Accepts the path or URL of the course's wheel, or a git URL with an optional `@branch`."""
    address = _SSH.sub(r"https://\1\2/", text.strip().removeprefix("git+"))
    if "://" not in address:
        return _local_wheel(Path(text).expanduser())
    try:
        url = urlsplit(address)
    except ValueError as error:
        raise CourseError(f"{text} is not a valid URL: {error}") from None
    if url.username or url.password:
        raise CourseError("The URL holds a user name or a token, which every reader would see.")
    if url.scheme not in ("http", "https") or not url.hostname:
        raise CourseError(f"Colab cannot reach {text}. Give an https URL, or a wheel.")
    if url.path.endswith(".whl"):
        return Source(address)
    path, _, branch = url.path.partition("@")
    if url.hostname not in ("github.com", "www.github.com"):
        return Source(f"git+{address}")
    # The address that a browser shows for a branch is accepted too.
    found = re.fullmatch(r"/([\w.-]+/[\w.-]+?)(?:\.git)?(?:/tree/(.+?))?/?", path)
    if not found:
        raise CourseError(f"{text} is not like https://github.com/OWNER/REPOSITORY[@BRANCH].")
    repository, branch = found[1], branch or found[2]
    for_pip = f"git+https://github.com/{repository}" + (f"@{branch}" if branch else "")
    return Source(for_pip, github=f"{repository}/blob/{branch or 'main'}")


def _local_wheel(path: Path) -> Source:
    build = "To build it, run in the course's folder: python -m pip wheel --no-deps ."
    if not path.is_file():
        raise CourseError(f"{path} is neither a URL nor the course's wheel. {build}")
    if not _WHEEL.fullmatch(path.name) or not is_zipfile(path):
        raise CourseError(
            f"{path} is not the course's wheel, under the name that pip gave it. {build}"
        )
    return Source(path.name, wheel=path)
