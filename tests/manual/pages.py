"""Finds the code in the README, the docs and the man pages."""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "man/*")
    for path in sorted(ROOT.glob(pattern))
]
FENCED = re.compile(r"^ *(```+|~~~+)(\w*).*?\n(.*?)^ *\1", re.M | re.S)
UNFILLED = re.compile(r"^\.(EX|nf)\n(.*?)^\.(?:EE|fi)", re.M | re.S)
GENERATED = re.compile(r"BEGIN generated synopsis.*?END generated", re.S)
BOLD = re.compile(r'\\fB(.*?)\\f[RP]|^\.B "?(.*?)"?$', re.M)
ESCAPES = {r"\-": "-", r"\(aq": "'", r"\(dq": '"', r"\&": "", r"\ ": " ", r"\e": "\\"}


class Block(NamedTuple):
    language: str
    text: str


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks_in(page):
    if page.endswith(".md"):
        return [Block(language, dedent(text)) for _, language, text in FENCED.findall(read(page))]
    return [
        Block("sh" if macro == "EX" else "systemd" if text[0] == "[" else "cron", unescaped(text))
        for macro, text in UNFILLED.findall(read(page))
    ]


def spans_in(page):
    """Return what is set as code within sentences and tables."""
    if page.endswith(".md"):
        spans = re.findall(r"`([^`]+)`", FENCED.sub("", read(page)).replace(r"\|", "|"))
    else:
        prose = GENERATED.sub("", UNFILLED.sub("", read(page)))
        spans = [unescaped("".join(found)) for found in BOLD.findall(prose)]
    return list(dict.fromkeys(" ".join(span.split()) for span in spans))


def unescaped(roff):
    return re.sub("|".join(map(re.escape, ESCAPES)), lambda found: ESCAPES[found[0]], roff)
