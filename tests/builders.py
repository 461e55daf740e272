"""Small writers of the open formats, with the dialects that real writers have."""

import base64
import gzip
import re
import textwrap
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pynumpress
from scipy.io import netcdf_file

TYPES = {
    "f4": ("MS:1000521", "32-bit float"),
    "f8": ("MS:1000523", "64-bit float"),
    "i4": ("MS:1000519", "32-bit integer"),
    "i8": ("MS:1000522", "64-bit integer"),
}
NUMPRESS = {
    "linear": ("MS:1002312", "MS:1002746", "MS-Numpress linear prediction compression"),
    "pic": ("MS:1002313", "MS:1002747", "MS-Numpress positive integer compression"),
    "slof": ("MS:1002314", "MS:1002748", "MS-Numpress short logged float compression"),
}
UNITS = {"second": "UO:0000010", "minute": "UO:0000031", "millisecond": "UO:0000028"}
MZ = ("MS:1000514", "m/z array")
INTENSITY = ("MS:1000515", "intensity array")
WAVELENGTH = ("MS:1000617", "wavelength array")
POLARITIES = {"+": ("MS:1000130", "positive scan"), "-": ("MS:1000129", "negative scan")}
MODES = {
    "centroid": ("MS:1000127", "centroid spectrum"),
    "profile": ("MS:1000128", "profile spectrum"),
}
IDENTITY = uuid.UUID("554a27fa-79d2-4766-9a2c-862e6d78b1f3")


@dataclass
class Scan:
    """One spectrum. A property that is None is left out of the file."""

    mz: object
    intensity: object
    time: float | None = None
    unit: str = "second"
    level: int | None = 1
    polarity: str | None = None
    mode: str | None = "centroid"
    pixel: tuple[int, int] | None = None
    id: str | None = None
    axis: tuple[str, str] = MZ
    filter: str | None = None
    precursor: float | None = None


@dataclass(frozen=True)
class Packing:
    """How one kind of array is stored."""

    dtype: str = "f8"
    zlib: bool = False
    numpress: str | None = None
    two_terms: bool = False  # zlib and numpress are stated separately

    def pack(self, values):
        if self.numpress:
            packed = numpressed(self.numpress, values)
        else:
            packed = np.asarray(values, "<" + self.dtype).tobytes()
        return zlib.compress(packed) if self.zlib else packed

    def terms(self):
        terms, deflated = cv(*TYPES[self.dtype]), cv("MS:1000574", "zlib compression")
        if not self.numpress:
            return terms + (deflated if self.zlib else cv("MS:1000576", "no compression"))
        alone, combined, name = NUMPRESS[self.numpress]
        if self.zlib and not self.two_terms:
            return terms + cv(combined, f"{name} followed by zlib compression")
        return terms + cv(alone, name) + (deflated if self.zlib else "")


PLAIN, ZLIB = Packing(), Packing(zlib=True)


def numpressed(codec, values):
    values = np.array(values, np.float64)
    if not len(values):
        return b""
    if codec == "pic":
        return bytes(pynumpress.encode_pic(values))
    if codec == "slof":
        return bytes(pynumpress.encode_slof(values, pynumpress.optimal_slof_fixed_point(values)))
    return bytes(pynumpress.encode_linear(values, 100_000.0))


def random_scans(count=6, points=20, seed=0, **properties):
    """Peak lists of unequal length, a second apart, with whole intensities."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(points // 2, points + 1, count)
    return [
        Scan(
            np.sort(rng.uniform(100, 200, size)),
            rng.integers(1, 1000, size).astype(float),
            **{"time": float(number)} | properties,
        )
        for number, size in enumerate(sizes)
    ]


def cv(accession, name, value="", unit=None):
    units = f' unitAccession="{UNITS.get(unit, "UO:0000033")}" unitName="{unit}"' if unit else ""
    term = f'cvRef="{accession.partition(":")[0]}" accession="{accession}" name="{name}"'
    return f'<cvParam {term} value="{value}"{units}/>\n'


class _Groups(dict):
    """Moves runs of terms into parameter groups, if asked to."""

    def __init__(self, used):
        self.used = used

    def cite(self, terms):
        if not (self.used and terms):
            return terms
        return f'<referenceableParamGroupRef ref="{self.setdefault(terms, f"g{len(self)}")}"/>\n'

    def text(self):
        tag = "referenceableParamGroup"
        groups = "".join(f'<{tag} id="{name}">\n{terms}</{tag}>\n' for terms, name in self.items())
        return f'<{tag}List count="{len(self)}">\n{groups}</{tag}List>\n' if self else ""


def _spectrum(number, scan, arrays, groups):
    terms = "" if scan.level is None else cv("MS:1000511", "ms level", scan.level)
    terms += cv(*POLARITIES[scan.polarity]) if scan.polarity else ""
    terms += cv(*MODES[scan.mode]) if scan.mode else ""
    own = "" if scan.time is None else cv("MS:1000016", "scan start time", scan.time, scan.unit)
    if scan.filter:
        own += cv("MS:1000512", "filter string", scan.filter)
    if scan.pixel:
        own += cv("IMS:1000050", "position x", scan.pixel[0])
        own += cv("IMS:1000051", "position y", scan.pixel[1])
    window = ""
    if scan.precursor:
        window = cv("MS:1000827", "isolation window target m/z", scan.precursor)
        window = f"<precursor>\n<isolationWindow>\n{window}</isolationWindow>\n</precursor>\n"
        window = f'<precursorList count="1">\n{window}</precursorList>\n'
    return (
        f'<spectrum index="{number}" id="{scan.id or f"scan={number + 1}"}" '
        f'defaultArrayLength="{len(scan.mz)}">\n{groups.cite(terms)}'
        f'<scanList count="1">\n<scan>\n{own}</scan>\n</scanList>\n{window}'
        f'<binaryDataArrayList count="2">\n{arrays}</binaryDataArrayList>\n</spectrum>\n'
    )


def _document(spectra, groups, content="", settings=""):
    return (
        '<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">\n'
        f"<fileDescription>\n<fileContent>\n{content}</fileContent>\n</fileDescription>\n"
        f'{groups.text()}{settings}<run id="run">\n<spectrumList count="{len(spectra)}">\n'
        f"{''.join(spectra)}</spectrumList>\n</run>\n</mzML>\n"
    )


def _indexed(text):
    """Wrap a document in an index whose offsets are all wrong, and one short."""
    ids = re.findall(r'<spectrum index="\d+" id="([^"]*)"', text)[:-1]
    offsets = "".join(f'<offset idRef="{name}">7</offset>\n' for name in ids)
    return (
        f'<indexedmzML xmlns="http://psi.hupo.org/ms/mzml">\n{text}<indexList count="1">\n'
        f'<index name="spectrum">\n{offsets}</index>\n</indexList>\n'
        "<indexListOffset>3</indexListOffset>\n</indexedmzML>\n"
    )


def _save(path, text, edit):
    text = '<?xml version="1.0" encoding="UTF-8"?>\n' + text
    data = (edit(text) if edit else text).encode(errors="surrogateescape")
    Path(path).write_bytes(gzip.compress(data, mtime=0) if str(path).endswith(".gz") else data)
    return Path(path)


def write_mzml(path, scans, mz=PLAIN, intensity=PLAIN, *, groups=False, indexed=False, edit=None):
    """Write mzML, gzipped if the name says so. `edit` rewrites the finished text."""
    groups, spectra = _Groups(groups), []
    for number, scan in enumerate(scans):
        arrays = ""
        for kind, packing, values in (
            (scan.axis, mz, scan.mz),
            (INTENSITY, intensity, scan.intensity),
        ):
            text = base64.b64encode(packing.pack(values)).decode()
            arrays += (
                f'<binaryDataArray encodedLength="{len(text)}">\n'
                f"{groups.cite(packing.terms() + cv(*kind))}"
                f"<binary>{text}</binary>\n</binaryDataArray>\n"
            )
        spectra.append(_spectrum(number, scan, arrays, groups))
    text = _document(spectra, groups)
    return _save(path, _indexed(text) if indexed else text, edit)


def write_imzml(
    path, scans, mz=PLAIN, intensity=PLAIN, *, continuous=False, identity=IDENTITY, edit=None
):
    """Write imzML and its .ibd. Scans with no pixel fill rows of three."""
    groups, spectra, ibd, places = _Groups(True), [], bytearray(identity.bytes), {}
    for number, scan in enumerate(scans):
        arrays = ""
        for kind, packing, values in ((MZ, mz, scan.mz), (INTENSITY, intensity, scan.intensity)):
            packed = packing.pack(values)
            if not (continuous and kind == MZ and number):
                places[kind] = len(ibd)
                ibd += packed
            arrays += (
                f'<binaryDataArray encodedLength="0">\n{groups.cite(packing.terms() + cv(*kind))}'
                + cv("IMS:1000102", "external offset", places[kind])
                + cv("IMS:1000103", "external array length", len(values))
                + cv("IMS:1000104", "external encoded length", len(packed))
                + "<binary/>\n</binaryDataArray>\n"
            )
        placed = Scan(**vars(scan) | {"pixel": scan.pixel or (number % 3 + 1, number // 3 + 1)})
        spectra.append(_spectrum(number, placed, arrays, groups))
    content = cv("IMS:1000030", "continuous") if continuous else cv("IMS:1000031", "processed")
    content += cv("IMS:1000080", "universally unique identifier", f"{{{identity}}}")
    Path(str(path).removesuffix(".gz")).with_suffix(".ibd").write_bytes(ibd)
    return _save(path, _document(spectra, groups, content), edit)


def write_mzmlb(path, scans, mz=PLAIN, intensity=PLAIN, *, edit=None, **storage):
    """Write mzMLb as ProteoWizard lays it out. `storage` goes to h5py."""
    groups, spectra, held = _Groups(False), [], {"mz": b"", "intensity": b""}
    packings = {"mz": mz, "intensity": intensity}
    types = {name: np.dtype("V1" if p.numpress else p.dtype) for name, p in packings.items()}
    for number, scan in enumerate(scans):
        arrays = ""
        for name, kind in (("mz", MZ), ("intensity", INTENSITY)):
            packed = packings[name].pack(getattr(scan, name))
            arrays += (
                f'<binaryDataArray encodedLength="{len(packed)}">\n{packings[name].terms()}'
                + cv("MS:1002841", "external HDF5 dataset", name)
                + cv("MS:1002842", "external offset", len(held[name]) // types[name].itemsize)
                + cv("MS:1002843", "external array length", len(scan.mz))
                + f"{cv(*kind)}<binary></binary>\n</binaryDataArray>\n"
            )
            held[name] += packed
        spectra.append(_spectrum(number, scan, arrays, groups))
    text = _save(path, _document(spectra, groups), edit).read_bytes()
    with h5py.File(path, "w") as file:
        file.create_dataset("mzML", data=np.frombuffer(text, np.int8), **storage)
        for name, data in held.items():
            file.create_dataset(name, data=np.frombuffer(data, types[name]), **storage)
    return Path(path)


def _peaks(scan, bits, deflated, contents):
    arrays = {"m/z": scan.mz, "int": scan.intensity, "intensity": scan.intensity}
    for content in contents:
        columns = [arrays.get(name, np.ones(len(scan.mz))) for name in content.split("-")]
        packed = np.column_stack(columns).astype(f">f{bits // 8}").tobytes()
        packed = zlib.compress(packed) if deflated else packed
        yield (
            f'<peaks compressionType="{"zlib" if deflated else "none"}" '
            f'compressedLen="{len(packed) * deflated}" precision="{bits}" byteOrder="network" '
            f'contentType="{content}">{base64.b64encode(packed).decode()}</peaks>\n'
        )


def write_mzxml(
    path, scans, bits=64, deflated=False, *, contents=("m/z-int",), nested=False, edit=None
):
    """Write mzXML. If `nested`, a scan lies inside the last one of a lower level."""
    body, levels = "", []
    for number, scan in enumerate(scans):
        while levels and not (nested and levels[-1] < scan.level):
            body += "</scan>\n"
            levels.pop()
        levels.append(scan.level)
        attributes = {
            "num": number + 1,
            "centroided": {"centroid": 1, "profile": 0}.get(scan.mode),
            "msLevel": scan.level,
            "peaksCount": len(scan.mz),
            "polarity": scan.polarity,
            "filterLine": scan.filter,
            "retentionTime": None if scan.time is None else f"PT{scan.time}S",
        }
        stated = (f'{name}="{value}"' for name, value in attributes.items() if value is not None)
        body += f"<scan {' '.join(stated)}>\n"
        if scan.precursor:
            body += f'<precursorMz precursorIntensity="0">{scan.precursor}</precursorMz>\n'
        body += "".join(_peaks(scan, bits, deflated, contents))
    text = (
        '<mzXML xmlns="http://sashimi.sourceforge.net/schema_revision/mzXML_3.2">\n'
        f'<msRun scanCount="{len(scans)}">\n<dataProcessing>\n</dataProcessing>\n{body}'
        + "</scan>\n" * len(levels)
        + "</msRun>\n<indexOffset>0</indexOffset>\n</mzXML>\n"
    )
    return _save(path, text, edit)


def write_andi(
    path, scans, dtype="f8", *, scale=None, unlimited=False, version=1, edit=None, **attributes
):
    """Write ANDI-MS. `scale` stores masses as multiples of it; `edit` gets the open file."""
    counts = [len(scan.mz) for scan in scans]
    masses = np.concatenate([scan.mz for scan in scans])
    with netcdf_file(path, "w", version=version) as file:
        file.createDimension("point_number", None if unlimited else len(masses))
        file.createDimension("scan_number", len(scans))

        def add(name, kind, dimension, values):
            file.createVariable(name, np.dtype(kind), (dimension,))[:] = values

        add("scan_index", "i4", "scan_number", np.cumsum([0, *counts[:-1]]))
        add("point_count", "i4", "scan_number", counts)
        if scans[0].time is not None:
            add("scan_acquisition_time", "f8", "scan_number", [scan.time for scan in scans])
        add("mass_values", dtype, "point_number", (masses / scale).round() if scale else masses)
        add("intensity_values", "f4", "point_number", np.concatenate([s.intensity for s in scans]))
        if scale:
            file.variables["mass_values"].scale_factor = np.float32(scale)
        for name, value in attributes.items():
            setattr(file, name, value)
        if edit:
            edit(file)
    return Path(path)


def replacing(old, new, count=0):
    """Return an `edit` that substitutes a pattern, which must be there."""

    def edit(text):
        text, found = re.subn(old, new, text, count=count, flags=re.DOTALL)
        assert found, old
        return text

    return edit


def _prefixed(text):
    return re.sub(r"<(/?)(?=\w)", r"<\1ms:", text).replace("xmlns=", "xmlns:ms=")


def _wrapped(match):
    return f"{match[1]}\n" + textwrap.fill(match[2], 20).replace("\n", "\r\n  ") + "\n"


_DECOY = cv("MS:1000511", "ms level", 2).strip()
# Ways of writing the same XML, each an `edit`.
DIALECTS = {
    "plain": None,
    "single quotes": replacing('"', "'"),
    "namespace prefix": _prefixed,
    "comments": replacing(r"(<spectrum [^>]*>|<binary[/>])", rf"<!-- {_DECOY} -->\1"),
    "comment inside a spectrum": replacing(r"(<spectrum [^>]*>)", rf"\1<!-- {_DECOY} -->"),
    "comment in the header": replacing("<run ", "<!-- <spectrumList> </run> --><run "),
    "wrapped base64": lambda text: re.sub("(<binary>|<peaks [^>]*>)([^<]*)", _wrapped, text),
    "one line": replacing("\n", ""),
    "windows line ends": replacing("\n", "\r\n"),
    "attributes on their own lines": replacing(r' (\w+)="', r'\n\t\1 = "'),
    "value first": replacing(r'(<cvParam)( [^>]*?)( value="[^"]*")', r"\1\3\2"),
    "byte order mark": lambda text: "\ufeff" + text,
}
