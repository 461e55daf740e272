"""The formats, and how each is recognised. A new one is a module and a line here."""

from mstools.core.record import record


@record
class Format:
    name: str
    module: str  # empty for a format that is recognised only to name its converter
    suffixes: tuple[str, ...] = ()
    signature: bytes = b"(?!)"  # a pattern that the file's first bytes match
    markers: tuple[str, ...] = ()  # a folder that holds one of these is one input
    converter: str = ""


MSCONVERT = "convert it to mzML with ProteoWizard's msconvert"
_HDF5, _OLE = rb"\x89HDF", rb"\xd0\xcf\x11\xe0"
TEXT = Format(
    "text",
    "text",
    (".txt", ".csv", ".tsv", ".tab", ".dat", ".xy", ".asc", ".dpt", ".prn"),
    rb"[^\0]{1024}|[^\0]*\Z",
)
FORMATS = (
    Format("imzML", "imzml", (".imzml",), rb".*[<:]mzML\s.*IMS:10000(30|31|80)"),
    Format("mzML", "mzml", (".mzml",), rb".*?[<:](indexed)?mzML[\s>]"),
    Format("mzXML", "mzxml", (".mzxml",), rb".*?[<:](mzXML|msRun)[\s>]"),
    Format("mzMLb", "mzmlb", (".mzmlb",), _HDF5),
    Format("ANDI netCDF", "andi", (".cdf", ".nc"), rb"CDF[\x01\x02]"),
    Format("MGF", "mgf", (".mgf",), rb"[^\0]*?BEGIN IONS"),
    Format(
        "JCAMP-DX", "jcamp", (".jdx", ".dx", ".jcm", ".jcamp"), rb"(?i)[^\0]*?##\s*JCAMP[-_ ]?DX"
    ),
    Format("Renishaw WDF", "wdf", (".wdf",), rb"WDF1"),
    Format("Thermo RAW", "thermo", (".raw",), rb"\x01\xa1F\0i\0n\0n\0i\0g\0a\0n"),
    Format("SPC", "spc", (".spc",), rb".[\x4b\x4c\x4d](?=.{0,510}\0)"),
    Format("Bruker timsTOF", "tims", markers=("analysis.tdf", "analysis.tdf_bin")),
    Format("Excel", "text", (".xlsx",), rb"PK\x03\x04"),
    Format(
        "Shimadzu SPC", "", (".spc",), _OLE, converter="export it as text from its own software"
    ),
    Format("SCIEX WIFF", "", (".wiff", ".wiff2"), converter=MSCONVERT),
    Format("Shimadzu LCD", "", (".lcd",), converter=MSCONVERT),
    Format("Excel 97", "", (".xls",), converter="save it as .xlsx or CSV"),
    Format("Waters MassLynx", "", markers=("_func001.dat", "_header.txt"), converter=MSCONVERT),
    Format("Agilent MassHunter", "", markers=("acqdata",), converter=MSCONVERT),
    Format(
        "Agilent ChemStation",
        "",
        markers=("data.ms", "msd1.ms"),
        converter="export it as ANDI netCDF",
    ),
    Format(
        "Bruker BAF, TSF or YEP",
        "",
        markers=("analysis.baf", "analysis.tsf", "analysis.yep"),
        converter=MSCONVERT,
    ),
    # Last, because the folders of Bruker's FT-ICR instruments hold a fid too.
    Format("Bruker flex", "flex", markers=("fid",)),
    TEXT,
)
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes}
MARKERS = {marker: format for format in reversed(FORMATS) for marker in format.markers}
