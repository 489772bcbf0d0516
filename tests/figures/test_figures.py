"""Tests the drawing code on plain data."""

import base64
import io
import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from PIL import Image

from helpers import beside_forecasts, show_occupancy
from helpers.aids.display.photos import show
from helpers.aids.measuring.measurements import Measurement
from helpers.core.events import Event
from helpers.core.folding import fold
from helpers.core.text import byte_size
from helpers.figures import Picture, ledger_timeline
from helpers.figures.column_layout import Node, arrange, depths, link
from helpers.figures.map_diagram import draw_map
from helpers.figures.map_parts import Box, Pointer
from helpers.figures.reduction import show_reduction
from helpers.figures.style import COLOURS, memory_colour, quantity, styled

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
LONG = r"a $\nonsense{$ name 名 " * 8
WORDS = {"title": "A title", "alt": "Some alt text."}
UPLOAD, LAUNCH = Event("upload", 4096, "pageable"), Event("launch", name="scale")


def measured(data):
    return Measurement("test", data, "Test Card", recorded=False)


def text_artists(picture):
    return [text for axes in picture.figure.axes for text in axes.texts if text.get_text()]


def texts_of(picture):
    return [text.get_text() for text in text_artists(picture)]


def test_a_notebook_gets_a_png_on_white_with_its_alt_text():
    picture = ledger_timeline([UPLOAD])
    data, metadata = picture._repr_mimebundle_(include=None, exclude=None)
    assert data["text/plain"] == metadata["image/png"]["alt"] == picture.alt
    image = Image.open(io.BytesIO(base64.b64decode(data["image/png"])))
    assert image.convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)


def test_the_learners_matplotlib_settings_are_neither_used_nor_changed():
    usual = ledger_timeline([UPLOAD]).png()
    with matplotlib.rc_context({"text.usetex": True, "font.family": "serif"}):
        assert ledger_timeline([UPLOAD]).png() == usual
        assert matplotlib.rcParams["text.usetex"] and matplotlib.rcParams["text.parse_math"]


def test_drawing_loads_neither_pyplot_nor_a_backend():
    code = "import sys, helpers as h; h.show(a=h.photo(step=50)).png(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib.pyplot", "helpers.backend", "numba"} & set(loaded)


@pytest.mark.parametrize(("name", "start"), [("é.PNG", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_save_follows_the_extension(tmp_path, name, start):
    ledger_timeline([]).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_alt_text_is_required():
    with pytest.raises(ValueError, match="alt text"):
        Picture(ledger_timeline([]).figure, " ")


def test_units():
    sizes = [byte_size(n) for n in (0, 1023, 4096, 1920 * 1080, 2**30)]
    assert sizes == ["0 B", "1,023 B", "4 KiB", "1.98 MiB", "1 GiB"]
    times = [quantity(t, "s") for t in (0, 6e-7, 1.234e-5, 0.0009999, 90)]
    assert times == ["0 s", "600 ns", "12.3 µs", "1 ms", "90 s"]


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("Pinned, 4 streams", "pinned"),
        ("device to pageable", "pageable"),
        ("mapped and write-combined", "write-combined"),
        ("zero-copy", "mapped"),
        ("device symbol", "device"),
        ("unpinned", None),
    ],
)
def test_a_label_takes_the_colour_of_the_memory_that_it_names(label, kind):
    assert memory_colour(label) == COLOURS.get(kind)


@seeded
@given(st.lists(st.tuples(st.lists(st.integers(0, 2), max_size=5), st.integers(1, 4)), max_size=5))
def test_folding_loses_and_reorders_nothing(stretches):
    events = [Event("copy", n) for body, times in stretches for n in body * times]
    unrolled = []
    for loop in fold(events):
        unrolled += [event for event, count in loop.body for _ in range(count)] * loop.times
    assert unrolled == events


def test_a_loop_is_drawn_once_with_its_count():
    hidden = Event("download", 4096, "pageable", hidden=True)
    drawn = texts_of(ledger_timeline([UPLOAD, LAUNCH, LAUNCH, hidden] * 250))
    for expected in ("upload 4 KiB", "scale × 2", "hidden download 4 KiB", "× 250"):
        assert drawn.count(expected) == 1


def test_a_loop_over_many_streams_still_folds():
    events = [Event(a, 8, "pinned", stream=s) for s in range(50) for a in ("upload", "download")]
    assert {"× 50", "streams not shown"} <= set(texts_of(ledger_timeline(events)))


def test_events_that_do_not_fit_are_counted():
    drawn = texts_of(ledger_timeline([Event("copy", n) for n in range(1000)]))
    shown = [line for line in drawn if line.startswith("copy")]
    assert (shown[0], shown[-1]) == ("copy 0 B", "copy 999 B")
    assert f"… {1000 - len(shown)} more events …" in drawn


def test_bus_traffic_is_drawn_but_kept_out_of_the_alt_text():
    counted = ledger_timeline([Event("launch", name="scale", bus_read=4096, bus_written=0)])
    assert [line for line in texts_of(counted) if "kernel" in line] == ["kernel reads 4 KiB"]
    assert counted.alt == ledger_timeline([LAUNCH]).alt


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(15, 90)), min_size=1, max_size=12), st.data()
)
def test_nothing_in_a_column_overlaps(places, data):
    nodes = [Node(column, height) for column, height in places]
    ends = st.integers(0, len(nodes) - 1)
    for a, b in data.draw(st.lists(st.tuples(ends, ends), max_size=15)):
        nodes += link(nodes[a], 5, nodes[b], 5)
    height = arrange(nodes)
    assert all(0 <= node.top <= node.top + node.height <= height for node in nodes)
    for a, b in combinations(sorted(nodes, key=lambda node: node.top), 2):
        assert a.column != b.column or a.top + a.height < b.top


def test_depths_survive_cycles_and_long_chains():
    assert depths([[1], [0]], deepest=2) == [0, 1]
    assert depths([[0]], deepest=2) == [0]
    assert max(depths([[n + 1] for n in range(9)] + [[]], deepest=2)) == 2


def test_bars_show_values_colours_and_the_reference():
    data = {"pageable": 1.2e-3, "pinned": 4.6e-5, "bus limit": 4e-5}
    picture = measured(data).bars(**WORDS, reference="bus limit", highlight="pinned")
    assert {"1.2 ms", "46 µs", "bus limit: 40 µs", "Measured on Test Card"} <= set(
        texts_of(picture)
    )
    axes = picture.figure.axes[-1]
    assert [(bar.get_width(), to_hex(bar.get_facecolor()).upper()) for bar in axes.patches] == [
        (1.2e-3, COLOURS["pageable"]),
        (4.6e-5, COLOURS["pinned"]),
    ]
    assert axes.get_xlabel() == "time (ms)"
    assert "bus limit" in data


def test_lines_are_sorted_and_those_of_one_colour_differ():
    data = {"pinned up": {1024: 2.0, 16: 1.0}, "pinned down": {16: 3.0}}
    up, down = measured(data).lines(**WORDS).figure.axes[-1].lines
    assert up.get_xydata().tolist() == [[16, 1], [1024, 2]]
    assert up.get_color() == down.get_color() == COLOURS["pinned"]
    assert up.get_marker() != down.get_marker() and up.get_linestyle() != down.get_linestyle()


def test_a_timelines_panels_share_their_axis():
    data = {"slow": [(1, "upload", 0, 0.004)], "fast": [("A", "kernel", 0.001, 0.002)]}
    picture = measured(data).timeline(**WORDS)
    slow, fast = picture.figure.axes[1:]
    assert slow.get_xlim() == fast.get_xlim()
    assert {"4 ms in all", "1 ms in all", "stream 1", "A"} <= set(texts_of(picture))


def test_a_timeline_shades_only_the_time_with_all_three_kinds_of_work():
    two = [(1, "upload", 0, 0.004), (2, "kernel", 0.001, 0.005), (3, "kernel", 0, 0.005)]
    data = {
        "touching": [*two, (4, "download", 0.004, 0.006)],
        "overlapping": [*two, (4, "download", 0.0025, 0.006)],
    }
    picture = measured(data).timeline(**WORDS)
    assert [len(axes.patches) for axes in picture.figure.axes[1:]] == [0, 1]
    assert {"6 ms in all", "6 ms in all, 1.5 ms with all three at once"} <= set(texts_of(picture))


def test_a_reduction_shows_each_threads_sum_without_wrapping_round():
    picture = show_reduction(np.array([200, 10, 100, 20], np.uint8))
    drawn = " | ".join(texts_of(picture))
    assert "half = 2 | 300 | 30 | syncthreads() | thread 0 | thread 1 | 2 threads wait" in drawn
    assert "half = 1 | 330 | syncthreads() | thread 0 | 3 threads wait" in drawn
    assert picture.alt.endswith("holds 330.")


@pytest.mark.parametrize("values", [[], [1], [1, 2, 3], range(32), [[1, 2], [3, 4]], ["a", "b"]])
def test_a_reduction_that_cannot_be_drawn_is_refused(values):
    with pytest.raises(ValueError, match="a row of 2, 4, 8 or 16 numbers"):
        show_reduction(values)


def test_a_table_has_a_unit_for_each_column():
    data = {"time": {1024: 1.23456e-5, 2**20: 1e-3}, "rate": {1024: 51.234}}
    drawn = texts_of(measured(data).table(**WORDS, unit={"time": "s", "rate": "GB/s"}))
    assert drawn[-6:] == ["1 KiB", "12.35 µs", "51.23 GB/s", "1 MiB", "1 ms", "–"]


@pytest.mark.parametrize(
    ("method", "data", "options", "message"),
    [
        ("bars", {}, {}, "needs {label: number}"),
        ("bars", {"a": "fast"}, {}, "'a' should be a finite number"),
        ("bars", {"a": 0}, {"log": True}, "log scale cannot show"),
        ("bars", {"a": 1}, {"highlight": "b"}, "no entry 'b'"),
        ("bars", dict.fromkeys(range(1000), 1), {}, "1,000 bars are too many"),
        ("lines", {"a": 1}, {}, "draw bars"),
        ("lines", {"a": {}}, {}, "needs {series"),
        ("lines", {"a": {"big": 1}}, {}, "x of a"),
        ("timeline", {"a": []}, {}, "'a' is"),
        ("timeline", {"a": [(0, "copy", 0, 1)]}, {}, "'a' holds"),
        ("timeline", {"a": [(0, "kernel", 2, 1)]}, {}, "ends before it starts"),
        ("table", [1, 2], {}, "needs {row"),
    ],
)
def test_data_of_the_wrong_shape_is_named(method, data, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(measured(data), method)(**WORDS, **options)


CROWDED = {
    "ledger": lambda: ledger_timeline(
        [Event("launch", name=LONG, stream=12, bus_read=10**9, bus_written=8)] * 1000
        + [Event("look up", name=LONG), Event("wait", name="stream", stream=3), UPLOAD] * 9
        + [Event("allocate", 2073600, kind, hidden=True) for kind in COLOURS]
    ),
    "empty map": lambda: draw_map([], "Nothing."),
    "map": lambda: draw_map(
        [
            Box(LONG, LONG, "pinned", items=5, pointers=[Pointer(LONG, n, LONG) for n in range(3)]),
            Box(LONG, LONG, pointers=[Pointer(wrong=True)]),
            Box("", LONG, "device", on_device=True),
        ],
        "Long names.",
        LONG,
    ),
    "bars": lambda: measured({f"{LONG}{n}": 10.0**-n for n in range(12)}).bars(
        title=LONG, alt="Bars.", log=True, reference=f"{LONG}0"
    ),
    "lines": lambda: measured(
        {f"{LONG}{n}": dict.fromkeys(range(1, 1001), 1 + n / 99) for n in range(12)}
    ).lines(**WORDS),
    "timeline": lambda: measured(
        {LONG: [(f"{LONG}{n % 12}", "kernel", n, n + 1) for n in range(1000)]}
    ).timeline(**WORDS),
    "pairs": lambda: beside_forecasts(
        measured({f"{LONG}{n}": 10.0**-n for n in range(6)} | {"wrong": "not timed"}),
        {f"{LONG}{n}": {"L1 and shared memory": 3 * 10.0**-n} for n in range(1, 5)},
        title=LONG,
        alt="Pairs.",
        reference=f"{LONG}0",
    ),
    "occupancy": lambda: show_occupancy(32, 16, 0, "RTX4090"),
    "reduction": lambda: show_reduction([10**9] * 16),
    "table": lambda: measured({f"{LONG}{n}": {LONG: 1e-3} for n in range(6)}).table(**WORDS),
    "images": lambda: show(**{f"{LONG}{n}": np.ones((1 + 40 * n, 9)) for n in range(5)}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CROWDED)
def test_no_text_is_clipped_or_overlaps(name):
    picture = CROWDED[name]()
    assert len(picture.png()) < 150_000
    picture.figure.set_dpi(144)
    renderer = FigureCanvasAgg(picture.figure).get_renderer()
    with styled():
        places = [
            (text, text.get_window_extent(renderer).padded(-2)) for text in text_artists(picture)
        ]
    page = picture.figure.bbox
    assert [text for text, at in places if not all(page.contains(*p) for p in at.corners())] == []
    assert [(a, b) for (a, at), (b, bt) in combinations(places, 2) if at.overlaps(bt)] == []


def test_the_alt_text_counts_pinning_as_an_allocation_as_the_ledger_does():
    picture = ledger_timeline([Event("pin", 8, "pinned"), Event("allocate", 8, "device"), UPLOAD])
    assert picture.alt.endswith(": 2 allocations, 1 upload (4,096 bytes).")
