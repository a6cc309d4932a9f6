"""Drawings behind the maps, and the lettering on them."""

import io
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from indoor_rem.core import Grid, Pose
from indoor_rem.core.drawing import Anchor
from indoor_rem.core.layer import LEVEL
from indoor_rem.report.lettering import Labels
from indoor_rem.report.plots import Backdrop, draw
from indoor_rem.survey.images import read_drawing
from indoor_rem.survey.save import save
from support.report import hall

# North is to the drawing's right, and a pixel is 5 cm. Its one mark is at x = 2, y = 3.
ANCHORS = Anchor(0, 0, 0, 0), Anchor(100, 300, 15, 5)
NO_APS = pd.DataFrame(columns=["name", "x", "y", "position"])


def drawing(path, mode="L", dark=False, turned=False):
    greys = np.full((300, 100), 255, np.uint8)
    greys[30:50, 50:70] = 0
    image = Image.fromarray(255 - greys if dark else greys).convert(mode)
    if mode == "RGBA":
        image = Image.fromarray(np.dstack([0 * greys] * 3 + [255 - greys]))
    exif = Image.Exif()
    if turned:  # as a phone stores a photograph
        image, exif[0x0112] = image.rotate(90, expand=True), 6
    image.save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.png", {"mode": "RGBA"}),
        ("a.png", {"dark": True}),
        ("a.jpg", {"mode": "RGB", "turned": True}),
    ],
)
def test_a_drawing_is_placed_by_its_anchors(tmp_path, name, options):
    ink = read_drawing(drawing(tmp_path / name, **options), ANCHORS)
    assert ink.centres_of(ink.values > 128).mean(axis=0) == pytest.approx((2, 3), abs=0.03)


def test_the_drawing_shows_through_the_layer(tmp_path):
    layer = Grid(np.full((50, 150), -30.0), 0.1, Pose(0.0, 0.0))
    pictures = [
        np.asarray(Image.open(io.BytesIO(draw(layer, LEVEL, Backdrop.of(None, [layer], ink), "", NO_APS))))
        for ink in (None, read_drawing(drawing(tmp_path / "a.png"), ANCHORS))
    ]
    rows, columns = np.nonzero(np.abs(pictures[0].astype(int) - pictures[1]).max(axis=2) > 60)
    assert len(rows) == pytest.approx((6.6 * 150 / 15.9) ** 2, rel=0.1) and np.ptp(rows) == pytest.approx(
        np.ptp(columns), abs=2
    )


@pytest.mark.parametrize(
    ("anchors", "said"),
    [
        (["0,0=0,0", "100,300=15,5"], "report.html"),
        (["0,0=0,0"], "needs two --anchor"),
        (["0,0=0,0", "100;300"], "write a pixel and its place"),
        (["0,0=0,0", "300,100=15,5"], "outside its 100 × 300"),
        (["0,0=0,0", "2,2=15,5"], "too close together"),
        (["0,0=100,0", "100,300=115,5"], "holds only 0% of the ground"),
    ],
)
def test_map_takes_a_background_or_says_what_is_wrong(tmp_path, cli, anchors, said):
    save(hall(), tmp_path / "a.rem")
    options = ["--background", drawing(tmp_path / "a.png"), *(f"--anchor={anchor}" for anchor in anchors)]
    assert said in cli("map", tmp_path / "a.rem", "--band", "5", *options, "-o", tmp_path / "out").output


def test_no_letter_of_a_title_becomes_a_box():
    layer = Grid(np.full((5, 5), -50.0), 1.0, Pose(0.0, 0.0))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        pictures = {
            draw(layer, LEVEL, Backdrop.of(None, [layer]), title, NO_APS)
            for title in ("会議室 📶", "研究所 📶", "研究所 🤖")
        }
    assert len(pictures) == 3


def test_labels_at_one_place_keep_apart():
    labels = Labels(Figure().add_subplot())
    for number in range(10):
        labels.add(f"D{number}", 0.5, 0.5, "red")
    assert len(labels.boxes) == 10
    assert not any(
        (one[0] < other[1]).all() and (other[0] < one[1]).all()
        for one, other in combinations(labels.boxes, 2)
    )
