"""What, other than the spectra's content, might tell the classes apart."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

import numpy as np

from mstools.core.arrays import Array
from mstools.core.matrix import UNSHOWN
from mstools.core.record import record
from mstools.core.table import Column, Table, Text

# A column about the measurement; one about the diagnosis; any other; a number from the spectra.
ACQUISITION, DIAGNOSIS, OTHER, MEASURE = "acquisition", "diagnosis", "other", "measure"
MEASURES = {
    "tic": "the total signal",
    "low": "the start of the axis",
    "high": "the end of the axis",
    "shift": "the shift of the axis",
}
_OURS = re.compile(r"label|group|role|fitted_on|spectrum|rt|precursor|replicates|[xyz]")
# In English, and then in German, Dutch, French, Spanish, Italian and Portuguese, without accents.
_KINDS = {
    DIAGNOSIS: "diagnos[ie]s|disease|label|class|subtype|stage|grade|histology|pathology|outcome"
    "|status|survival|tumou?r|genotype|phenotype|species|genus|strain|prediction"
    "|diagnos(e|i|tic|tico)|[ck]lass?e|stadium|e?stad(e|io)|histologi[ae]",
    ACQUISITION: "batch(es)?|site|centre|center|hospital|clinic|lab|laboratory|plate|slide|chip"
    "|array|series|session|instrument|machine|spectrometer|operator|technician|lot|run|order"
    "|injection|sequence|acquisition|acquired|date|datetime|timestamp|day|week|month|year"
    "|charge|standort|zentrum|klinik|labor|platte|gerat|mess(ung|tag)?|lauf|reihenfolge|datum"
    "|ziekenhuis|volgorde|serie|hopital|laborato(ire|rio)|appareil|ord(re|en|em|ine)|jour"
    "|lot(e|to)|centro|placa|piastra|ospedale|(in)?strumento|fecha",
    # Numbers handed out to patients often follow their class, and mean nothing by it.
    "": "id|no|nr|number|name|index|sample|patient|subject|donor"
    "|nummer|numero|probe|echantillon|muestra|amostra|campione|pa[cz]iente",
}
# Chinese and Japanese have no spaces, so any part of a name may be such a word.
_UNSPACED = {
    DIAGNOSIS: "诊断|診[断斷]|分期|分型|病理",
    ACQUISITION: "批[次号號]|日期|日付|医院|醫院|病院|中心|施設|仪器|儀器|装置|[顺順]序"
    "|バッチ|ロット",
}
_MISSING = {"na", "n/a", "nan", "none", "null", "-"}
_FEW_VALUES = 12


@record
class Confounder:
    name: str
    kind: str
    values: Array  # for each row; NaN where unknown
    ordered: bool  # close values are alike; otherwise only equal ones are


def kind_of_column(name: str) -> str:
    """Judge by the words of the name. The kind is empty if the column is of no interest."""
    if _OURS.fullmatch(name) or name in UNSHOWN:
        return ""
    for kind, known in _UNSPACED.items():
        if re.search(known, name):
            return kind
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower())
    for kind, known in _KINDS.items():
        if any(
            re.fullmatch(f"({known}){{1,2}}(s|id|no|n?nr|num|n?num[bm]er)?", word) for word in words
        ):
            return kind
    return OTHER


def confounders(obs: Table, measures: Mapping[str, Array], groups: int) -> Iterator[Confounder]:
    for name in obs:
        if kind := kind_of_column(name):
            yield from _of_column(name, kind, obs[name], groups)
    for name in MEASURES:
        if name in measures:
            yield Confounder(name, MEASURE, measures[name].astype(float), True)


def _of_column(name: str, kind: str, column: Column, groups: int) -> Iterator[Confounder]:
    if not isinstance(column, Text):
        yield Confounder(name, MEASURE if name == "snr" else kind, column.astype(float), True)
        return
    names = [cell for cell in column.present() if cell.strip().lower() not in _MISSING]
    ranks = _ranks(names, kind)
    # Batches and days are often numbered, but one is not like the next.
    many = len(names) > groups / 3 or (kind != ACQUISITION and len(names) > _FEW_VALUES)
    if ranks is not None and many:
        yield Confounder(name, kind, np.append(ranks, np.nan)[column.coded_by(names)], True)
    elif len(names) < 2 * groups:
        codes = column.coded_by(names)
        yield Confounder(name, kind, np.where(codes < 0, np.nan, codes), False)


def _ranks(cells: list[str], kind: str) -> Array | None:
    """Put numbers in order or, in a column about the measurement, dates and numbered names."""
    try:
        return np.unique([float(own.replace(",", ".")) for own in cells], return_inverse=True)[1]
    except ValueError:
        if kind != ACQUISITION:
            return None
    keys = [[*map(int, re.findall(r"[0-9]{1,18}", cell))] for cell in cells]
    if all(len(key) > 2 and key[2] > 1900 for key in keys):
        month_first = any(key[1] > 12 for key in keys)
        keys = [[year, *((a, b) if month_first else (b, a)), *time] for a, b, year, *time in keys]
    # With other words or fewer numbers, each is a name of its own.
    if len({re.sub(r"[0-9]+", "0", cell) for cell in cells}) > 1:
        return None
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(float)
