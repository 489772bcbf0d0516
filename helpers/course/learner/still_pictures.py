"""Makes JupyterLab save a figure with sliders as a still picture."""

from typing import Any

from helpers.core.mime_types import WIDGET_VIEW


def before_saving(model: dict[str, Any], **_: Any) -> None:
    """Removes the link to a live widget from each output that also holds a picture.

    A widget ends with its kernel. When the notebook is opened again, JupyterLab would follow the
    link, and show an error in place of the picture.
    """
    if model["type"] != "notebook":
        return
    for cell in (model.get("content") or {}).get("cells", []):
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output["data"].pop(WIDGET_VIEW, None)
