"""Labels for pixels from annotations: polygons, a label image or a table."""

import logging
from collections.abc import Iterator
from functools import partial
from unicodedata import normalize

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about, counted, listing
from mstools.core.formulas import unescaped
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, join_text, length, text
from mstools.imaging.placement import Placement, files_for, lines_about, only_slide, read_points
from mstools.imaging.slides import Slide, slides_of

log = logging.getLogger(__name__)


@record
class Regions:
    """How the annotations of one command lie on the slides."""

    placement: Placement
    slide: str | None = None
    clip: bool = False

    def labelled(self, pattern: str, obs: Table) -> Table:
        """A pixel that is not annotated keeps the label that it had."""
        slides = slides_of(obs, self.slide)
        found: list[tuple[Slide, Text]] = []
        for path, own in files_for(pattern, slides):
            with about(path):
                read = list(self._read(path, own, slides))
                if not any(labels.filled.any() for _, labels in read):
                    raise MsError("it labels no pixel", "check that it belongs to this image")
            found += read
        joined, codes = join_text([labels for _, labels in found]), np.full(length(obs), -1)
        codes[np.concatenate([slide.rows for slide, _ in found])] = joined.codes
        new, old = Text(codes, joined.names).mapped(partial(normalize, "NFC")), text(obs, "label")
        if count := int((new.filled & old.filled & ~new.equals(old)).sum()):
            log.warning(f"{pattern} replaces the label of {counted(count, 'pixel')}")
        pixels = counted(int(new.filled.sum()), "pixel")
        log.info(f"{pattern} labels {pixels}: {listing(new.present())}")
        return obs | {"label": new.or_else(old)}

    def _read(
        self, path: str, own: list[Slide], slides: list[Slide]
    ) -> Iterator[tuple[Slide, Text]]:
        if path.lower().endswith((".geojson", ".json")):
            from mstools.imaging.polygons import labels_within, read_polygons

            polygons = read_polygons(path)
            for slide, mine in self._shared_out(polygons.slides, own, slides):
                place = self.placement.of(slide, slides)
                yield slide, labels_within(polygons[mine], slide, place, self.clip)
        elif path.lower().endswith((".png", ".tif", ".tiff", ".jpg", ".jpeg")):
            from mstools.imaging.pictures import labels_in

            slide = only_slide(own)
            yield slide, labels_in(path, slide, self.placement, slides, self.clip)
        else:
            points, table, lines = read_points(path, ("x", "y"))
            if self.placement.given or "label" not in table:
                raise MsError(
                    "a table of pixels needs x, y and label, and takes no placement",
                    "give those columns, in the slide's own coordinates",
                )
            labels = table["label"].mapped(unescaped)
            names = text(dict(table), "slide" if "slide" in table else "file")
            for slide, mine in self._shared_out(names, own, slides):
                yield slide, self._listed(slide, points[mine], labels[mine], lines[mine])

    def _shared_out(
        self, names: Text, own: list[Slide], slides: list[Slide]
    ) -> Iterator[tuple[Slide, Array]]:
        """Yield each slide with the polygons or lines that are about it."""
        if not names.filled.any():
            yield only_slide(own), np.ones(len(names), bool)
            return
        marks = [lines_about(slide, slides, names) for slide in own]
        if (left := ~np.any(marks, axis=0)).any() and not (self.slide or self.clip):
            raise MsError(
                f"it names the slide '{names[left].tolist()[0]}', but the matrix has "
                f"{listing(slide.name for slide in own)}",
                "correct the name, or give --clip to pass over it",
            )
        yield from ((slide, mine) for slide, mine in zip(own, marks, strict=True) if mine.any())

    def _listed(self, slide: Slide, points: Array, labels: Text, lines: Array) -> Text:
        exact = (points - slide.corners[0]) / slide.step
        on = ((exact >= 0) & (exact < slide.shape[::-1])).all(axis=1)
        if on.mean() < 0.5 and not self.clip:
            raise MsError(
                f"most of its pixels lie off the slide {slide.name}, "
                f"as on line {lines[on.argmin()]}",
                "check x and y, or give --clip if only a part was measured",
            )
        on &= labels.filled
        cells, codes, lines = exact[on].astype(np.intp), labels.codes[on], lines[on]
        places, first = distinct(*cells.T)
        if len(clashes := np.flatnonzero(codes != codes[first][places])):
            raise MsError(
                f"lines {lines[first[places[clashes[0]]]]} and {lines[clashes[0]]} have duplicate "
                "coordinates, but different labels",
                "delete one, or tell the images apart by a column 'slide'",
            )
        image = np.full(slide.shape, -1, np.int32)
        image[cells[:, 1], cells[:, 0]] = codes
        return Text(slide.at_rows(image), labels.names)
