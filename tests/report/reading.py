"""Reads a report back, without a browser."""

import lxml.html

from mstools.core.parallel import Workers
from mstools.evaluation.audit import audit
from mstools.evaluation.held_out import from_bundle
from mstools.evaluation.results import Result
from mstools.evaluation.scores import Request, score
from mstools.reports.report.lookup import Scores
from mstools.reports.report.page import page


class Page:
    def __init__(self, html):
        self.root = lxml.html.fromstring(html)

    @staticmethod
    def at(path):
        return Page(path.read_text("utf-8"))

    def text(self, section):
        return " ".join(self.root.get_element_by_id(section).text_content().split())

    def lines(self, section):
        rows = self.root.get_element_by_id(section).iter("tr")
        return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]

    @property
    def headline(self):
        return self.root.find_class("headline")[0].text_content().strip()

    @property
    def script(self):
        return self.root.find(".//pre").text_content()


def scored(bundle, sets=None, name="m.h5"):
    """Return the result and scores of a bundle, or of a table's sets."""
    sets = sets or from_bundle(bundle)
    rows = [row for own in sets for row in score(name, own, Request())]
    return Result(name, sets, bundle, audit(bundle, sets, 0, True)), Scores(rows, Request())


def page_of(bundle, sets=None):
    result, scores = scored(bundle, sets)
    return Page(page([result], scores, [], Workers()))
