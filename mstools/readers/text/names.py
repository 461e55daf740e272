"""What the names in a header say about their columns."""

import re

from mstools.readers.cells import is_number

# In order of preference: B&W Tek gives shift, wavenumber and wavelength side by side.
_POSITIONS = [
    re.compile(rf"#?\s*({names})", re.I)
    for names in (
        *(
            rf"({name})(?![a-z]|[ _.]?\d)"
            for name in (
                "(raman)?[ _]?shifts?",
                "m[/._]?z|mass(es)?",
                "wave[ _]?(number|length)?s?",
            )
        ),
        r"x(?![a-z]|[ _.]?\d)|[(\[]?(rel\. ?)?(1/cm|cm\^?-1|cm\u207b\u00b9|nm|da)[)\]]?$",
    )
]
_INTENSITIES = [
    re.compile(rf"#?\s*({names})\s*([(\[][^%]*[)\]])?$", re.I)
    for names in (
        r"dark subtracted #1|intens(\.|ity|ities)?|int\.?|abund(\.|ance)?|absolute intensity",
        r"counts?|(peak[ _])?height|signal|i|y|raw data #1",
        r"(peak[ _])?area|rel(\.|ative)[ _]?(int(\.|ens\.|ensity)?|abund(\.|ance))( ?\(?%\)?)?",
    )
]
# A column that tells spectra apart.
KEY = re.compile(
    r"#?((sample|file|spectrum|scan|patient|subject)([ _.]?(id|name|no\.?|number))?"
    r"|name|id|label|class|group|[xyz]|time|rt)$",
    re.I,
)
SUMMARY = re.compile(
    r"(grand )?(total|sum|mean|average|avg|median|sd|stdev|summe|mittelwert|moyenne)s?"
    r"\s*(\(.*\))?:?$",
    re.I,
)
# A column that describes points, and so is no spectrum.
_DETAIL = re.compile(
    r"(charge|s/?n|snr|fwhm|width|res(\.|olution)|noise|baseline|relative|quality fac\.|chi\^2"
    r"|rt|retention[ _]time|sd|std(ev)?|error|index|pixel|dark|reference #1|(%tr|absorbance) #1)"
    r"\s*([(\[].*[)\]])?$|irradiance ",
    re.I,
)
# R turns the header 100.5 into X100.5, and people write mz_100.5 or 100.5 cm-1.
_AROUND_POSITION = re.compile(r"^(X|m/?z[ _]?)(?=\d)|(?<=\d)[ _]?(m/?z|Da|nm|cm-1|1/cm)$", re.I)
# What a spreadsheet, a script or a slip of the hand leaves where a number belongs.
BROKEN_NUMBER = re.compile(
    r"$|(nan?|n/a|-?inf(inity)?|null|#\S+[!?]|#n/a)$|(?!#|.*[:=]$)(.*\d[.,]\d|[-+]?\d)", re.I
)


def bare(cells: list[str]) -> list[str]:
    """Strip a header's positions down to their numbers."""
    if len(cells) > 3:
        cells = [re.sub(r"^# (?=\d)", "", cells[0]), *cells[1:]]  # as numpy.savetxt writes it
    return [_AROUND_POSITION.sub("", cell) for cell in cells]


def is_position(name: str) -> bool:
    return any(pattern.match(name) for pattern in _POSITIONS)


def is_intensity(name: str) -> bool:
    return any(pattern.match(name) for pattern in _INTENSITIES)


def is_detail(name: str) -> bool:
    return bool(_DETAIL.match(name))


def named_pair(header: list[str]) -> list[int] | None:
    """Return the position and intensity columns, if the header names one of each."""
    pair = []
    for patterns in (_POSITIONS, _INTENSITIES):
        matches = ([at for at, name in enumerate(header) if p.match(name)] for p in patterns)
        pair += (found := next(filter(None, matches), []))
        if len(found) != 1:
            return None
    # Among samples named by letters or Roman numerals, I and Y are samples too.
    lettered = len(header[pair[1]]) == 1 and not {"H", "II"}.isdisjoint(map(str.upper, header))
    return None if lettered else pair


def is_damaged(cells: list[str], width: int) -> bool:
    """Tell a faulty line of values from a title or a footer."""
    starts_well = is_number(cells[0]) or (BROKEN_NUMBER.match(cells[0]) and is_number(cells[-1]))
    return bool(len(cells) == width and starts_well)
