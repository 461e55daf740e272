import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mstools.store.bundle_file import write_bundle
from tests.studies import planned, study, trained

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
LABELS = [
    "</svg></td><script>console.error(1)</script>",
    "<img src=\"lost.png\" onerror='console.error(2)'> &amp;",
    "$a_1$ {{ 7*7 }} ]]> опухоль 腫瘍",
]
NAME = "<b>'m\" $x.h5"


@pytest.fixture
def tab():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        # The page must be harmless even where its own policy is ignored.
        yield browser.new_page(bypass_csp=True)
        browser.close()


def test_a_page_loads_nothing_logs_nothing_and_shows_labels_as_typed(sh, tab):
    data = study(18, classes=3, effect=1)
    labels = np.array(LABELS)[np.arange(54) // 3 % 3]
    columns = {"<i>site": np.repeat(["<hr>", "w" * 300], 27)}
    data = replace(data, labels=labels, groups=np.char.add("<u>", data.groups), columns=columns)
    bundle = trained(planned(data.matrix(), folds=2), "pls-da")
    history = ("ms-bin '</pre><script>1</script>'", "ms-train")
    write_bundle(sh.folder / NAME, replace(bundle, history=history))
    sh("ms-eval *.h5 --report r.html -j 1")

    events, address = [], (sh.folder / "r.html").as_uri()
    for kind in ("console", "pageerror", "dialog"):
        tab.on(kind, lambda event: events.append(event))
    tab.on("request", lambda request: events.append(request.url))
    tab.goto(address)
    assert events == [address]
    assert tab.locator("script, img, b, i, u, hr").count() == 0
    assert tab.title() == f"Evaluation of {NAME}"
    cells, drawn = (tab.locator(kind).all_text_contents() for kind in ("td", "svg text"))
    assert all(label in cells and label in "".join(drawn) for label in LABELS)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert tab.evaluate("new Set([...document.querySelectorAll('[id]')].map(e => e.id)).size") == (
        tab.locator("[id]").count()
    )

    strict = tab.context.browser.new_page()
    strict.on("console", lambda event: events.append(event))
    strict.goto(address)
    assert "default-src 'none'" in strict.locator("meta[http-equiv]").get_attribute("content")
    assert strict.pdf().startswith(b"%PDF") and events == [address]
