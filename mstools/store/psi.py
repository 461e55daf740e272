"""The XML that mzML and imzML share."""

from mstools import __version__

_ACCESSIONS = {
    "MS1 spectrum": "MS:1000579",
    "MSn spectrum": "MS:1000580",
    "ms level": "MS:1000511",
    "centroid spectrum": "MS:1000127",
    "profile spectrum": "MS:1000128",
    "negative scan": "MS:1000129",
    "positive scan": "MS:1000130",
    "no combination": "MS:1000795",
    "no compression": "MS:1000576",
    "zlib compression": "MS:1000574",
    "continuous": "IMS:1000030",
    "processed": "IMS:1000031",
    "max count of pixels x": "IMS:1000042",
    "max count of pixels y": "IMS:1000043",
    "position x": "IMS:1000050",
    "position y": "IMS:1000051",
    "universally unique identifier": "IMS:1000080",
    "ibd SHA-1": "IMS:1000091",
    "external data": "IMS:1000101",
    "external offset": "IMS:1000102",
    "external array length": "IMS:1000103",
    "external encoded length": "IMS:1000104",
}
_IMAGING = """<cv id="IMS" fullName="Imaging MS Ontology"
 URI="https://raw.githubusercontent.com/imzML/imzML/master/imagingMS.obo"/>
"""
MZ_ARRAY = """<cvParam cvRef="MS" accession="MS:1000514" name="m/z array"
 unitCvRef="MS" unitAccession="MS:1000040" unitName="m/z"/>
<cvParam cvRef="MS" accession="MS:1000523" name="64-bit float"/>
"""
INTENSITY_ARRAY = """<cvParam cvRef="MS" accession="MS:1000515" name="intensity array"
 unitCvRef="MS" unitAccession="MS:1000131" unitName="number of detector counts"/>
<cvParam cvRef="MS" accession="MS:1000521" name="32-bit float"/>
"""
TAIL = "</spectrumList>\n</run>\n</mzML>\n"


def term(name: str, value: object = None) -> str:
    accession, given = _ACCESSIONS[name], "" if value is None else f' value="{value}"'
    source = accession.partition(":")[0]
    return f'<cvParam cvRef="{source}" accession="{accession}" name="{name}"{given}/>\n'


def head(command: str, content: str, count: int, groups: str = "", image: str = "") -> str:
    """Return all that comes before `count` spectra. Only imzML has `groups` and `image`."""
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">
<cvList count="{3 if image else 2}">
<cv id="MS" fullName="Mass Spectrometry Ontology" URI="http://purl.obolibrary.org/obo/ms.obo"/>
<cv id="UO" fullName="Unit Ontology" URI="http://purl.obolibrary.org/obo/uo.obo"/>
{_IMAGING if image else ""}</cvList>
<fileDescription><fileContent>
{content}</fileContent></fileDescription>
{groups}<softwareList count="1"><software id="{command}" version="{__version__}">
<cvParam cvRef="MS" accession="MS:1000799" name="custom unreleased software tool" value="mstools"/>
</software></softwareList>
{image}<instrumentConfigurationList count="1"><instrumentConfiguration id="unknown">
<cvParam cvRef="MS" accession="MS:1000031" name="instrument model"/>
</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="conversion">
<processingMethod order="0" softwareRef="{command}">
<cvParam cvRef="MS" accession="MS:1000544" name="Conversion to mzML"/>
</processingMethod></dataProcessing></dataProcessingList>
<run id="run" defaultInstrumentConfigurationRef="unknown">
<spectrumList count="{count}" defaultDataProcessingRef="conversion">
"""
