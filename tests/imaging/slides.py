"""Small images, annotations and readers of pictures for the tests."""

import json
import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy import ndimage

# Neither square nor symmetric, with a hole, an island in it, and pixels that meet at a corner.
PATTERN = np.array(
    [
        [*"aaaaa..b"],
        [*"a...a.b."],
        [*"a.b.abbb"],
        [*"a...a.cc"],
        [*"aaaaa..c"],
    ]
)
LABELS = ["" if cell == "." else cell for cell in PATTERN.ravel()]
VALUES = np.searchsorted([*".abc"], PATTERN).astype(np.uint8)
COLOURS = {"a": (0, 114, 178), "b": (230, 159, 0), "c": (0, 158, 115), ".": (187, 187, 187)}


def table(header, line, pattern=PATTERN, separator=","):
    """Return a line for each pixel; `line` takes its x, its y and its label."""
    lines = [line(x + 1, y + 1, cell.strip(".")) for (y, x), cell in np.ndenumerate(pattern)]
    return "".join(separator.join(map(str, cells)) + "\n" for cells in [header.split(), *lines])


def answers(pattern=PATTERN, file="a.imzML"):
    def line(x, y, cell):
        return file, "ok" if cell else "rejected", cell, (x - 1) / 7, x, y

    return table("file status prediction p_a x y", line, pattern, "\t")


def polygons(*classes_and_rings):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, ring in classes_and_rings
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def square(x, y, side):
    return [[x, y], [x + side, y], [x + side, y + side], [x, y + side]]


def panels(path, shape=PATTERN.shape):
    """Find each black frame in a PNG, and return the colour in the middle of each of its pixels."""
    image = np.asarray(Image.open(path).convert("RGB"))
    found, inside = [], ndimage.binary_erosion(ndimage.binary_fill_holes(~image.any(axis=2)))
    for box in ndimage.find_objects(ndimage.label(inside)[0]):
        if min(image[box].shape[:2]) > 100:
            at = [
                ((np.arange(n) + 0.5) / n * own).astype(int)
                for n, own in zip(shape, image[box].shape, strict=False)
            ]
            found.append(image[box][np.ix_(*at)])
    return found


def coloured(pattern, colours=COLOURS):
    return np.array([[colours[cell] for cell in line] for line in pattern], np.uint8)


def words(path):
    """Return an SVG's words, without the numbers on its axes."""
    found = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [own.text for own in found if not re.fullmatch(r"[\d.]+", own.text)]
