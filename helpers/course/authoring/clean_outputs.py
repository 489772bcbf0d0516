"""Removes what belongs to the recording machine from a cell's outputs: paths and widgets."""

import os
import re
import sysconfig
from pathlib import Path

from nbformat import NotebookNode

from helpers.core.mime_types import WIDGET_VIEW
from helpers.course.lessons import PACKAGE

# tests/nbval_sanitize.cfg makes the same two changes to live output, so that both sides agree.
_FOLDERS = r"(?:\b[A-Z]:|~|\.\.)?(?:[/\\][\w.+@~-]+)*[/\\]"
_CELL_FILE = re.compile(_FOLDERS + r"ipykernel_\d+[/\\]\d+\.py")
_LIBRARIES = re.compile(_FOLDERS + r"(?:site|dist)-packages[/\\]")


def clean_outputs(cell: NotebookNode, folder: Path) -> None:
    """Shortens paths in a cell that ran in `folder`, and joins the pieces of its printed text.

    Of a widget, only the still picture and the text are kept.
    """
    outputs: list[NotebookNode] = []
    for output in cell.outputs:
        # Where a stream was split depends on timing, which would make every recording differ.
        if output.output_type == "stream" and outputs and outputs[-1].get("name") == output.name:
            outputs[-1].text += output.text
        else:
            outputs.append(output)
    for output in outputs:
        output.get("data", {}).pop(WIDGET_VIEW, None)
        if output.output_type == "stream":
            output.text = _shorten(output.text, folder)
        elif output.output_type == "error":
            output.evalue = _shorten(output.evalue, folder)
            output.traceback = [_shorten(line, folder) for line in output.traceback]
        elif "text/plain" in output.data:
            output.data["text/plain"] = _shorten(output.data["text/plain"], folder)
        drop_html_copy(output.get("data", {}))
    cell.outputs = outputs


def drop_html_copy(data: dict[str, str]) -> None:
    """Keeps a figure's PNG, and drops its copy in HTML, which would double a notebook's size."""
    if "image/png" in data:
        data.pop("text/html", None)


def _shorten(text: str, folder: Path) -> str:
    text = _LIBRARIES.sub("", _CELL_FILE.sub("<cell>", text))
    on_path = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    libraries = [Path(sysconfig.get_path("stdlib")), *filter(Path.is_absolute, on_path)]
    for root in (folder, *libraries, PACKAGE.parent):
        spellings = [str(root)]
        if root.is_relative_to(Path.home()):  # IPython's tracebacks abbreviate the home folder.
            spellings.append(str("~" / root.relative_to(Path.home())))
        for spelling in spellings:
            text = re.sub(re.escape(spelling) + r"[/\\]", "", text)
    return text


def without_colours(text: str) -> str:
    """Removes a terminal's colour codes."""
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text)
