"""Adds sliders to a figure, and draws it again when one moves."""

import inspect
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from helpers.core.mime_types import WIDGET_VIEW
from helpers.figures.picture import Picture, Undrawn


class Sliders:
    """A figure with sliders. Where widgets cannot run, it shows as a still picture."""

    def __init__(self, draw: Callable[..., Picture], choices: dict[str, Sequence[Any]]) -> None:
        import ipywidgets as widgets

        self._draw = draw
        defaults = {name: each.default for name, each in inspect.signature(draw).parameters.items()}
        self.controls = {
            name: widgets.SelectionSlider(
                options=list(options),
                value=defaults[name] if defaults.get(name, ...) in options else options[0],
                description=name.replace("_", " "),
                continuous_update=False,
                style={"description_width": "7em"},
            )
            for name, options in choices.items()
        }
        self.view = widgets.HTML()
        self._box = widgets.VBox([*self.controls.values(), self.view])
        self._redraw()
        for control in self.controls.values():
            control.observe(self._moved, "value")

    def _redraw(self) -> None:
        chosen = {name: control.value for name, control in self.controls.items()}
        # No picture is kept for later: the learner may edit the kernel between two moves.
        self.picture, self.view.value = _rendered(self._draw(**chosen))

    def _moved(self, change: Any) -> None:
        try:
            self._redraw()
        except Exception as error:  # JupyterLab would only log it, and leave the old picture up.
            self.view.value = f"<pre>{escape(f'{type(error).__name__}: {error}')}</pre>"

    def __repr__(self) -> str:
        return repr(self.picture)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self.picture._repr_mimebundle_()
        # This is written out because ipywidgets 7, which Colab has, lacks `_repr_mimebundle_`.
        view = {"version_major": 2, "version_minor": 0, "model_id": self._box.model_id}
        return {WIDGET_VIEW: view, **data}, metadata


def _rendered(picture: Picture) -> tuple[Picture, str]:
    if not isinstance(picture, Picture):
        raise TypeError(
            "sliders needs a function that returns a picture, such as report.draw(), "
            f"not {type(picture).__name__}."
        )
    if isinstance(picture, Undrawn):
        return picture, repr(picture)
    data, metadata = picture._repr_mimebundle_()
    source, width = f"data:image/png;base64,{data['image/png']}", metadata["image/png"]["width"]
    size = f'width="{width}" style="max-width: 100%; height: auto"'
    return picture, f'<img src="{source}" {size} alt="{escape(picture.alt)}">'


def sliders(draw: Callable[..., Picture], **choices: Sequence[Any]) -> Sliders:
    """Draws `draw(**chosen)` again whenever a slider moves.

    Each starts at `draw`'s default for it, if that is among its choices, or else at the first.

    >>> sliders(lambda step: show(portrait=photo(step=step)), step=[4, 8]).picture
    A picture: portrait.
    """
    if empty := [name for name, options in choices.items() if not len(options)]:
        raise ValueError(f"The slider {empty[0]} has nothing to choose from.")
    return Sliders(draw, choices)
