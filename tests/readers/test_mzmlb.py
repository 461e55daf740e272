import sys

import h5py
import numpy as np
import pytest

from mstools import readers
from tests.builders import Packing, Scan, cv, random_scans, replacing, write_mzmlb
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes

SCANS = [*random_scans(), Scan([], [], 6.0)]
UNPACKED = cv("MS:1000576", "no compression")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mzMLb"


@pytest.mark.parametrize(
    "storage", [{}, {"compression": "gzip", "shuffle": True, "fletcher32": True, "chunks": (16,)}]
)
def test_scans_come_back_whole_or_in_parts(path, monkeypatch, storage):
    write_mzmlb(path, SCANS, Packing("f8"), Packing("i4"), **storage)
    assert_same_points(read(path), SCANS)
    shrink_sizes(monkeypatch)
    assert len(readers.parts(readers.detect(path), path)) > 2
    assert_same_points(read(path, rt_range=(1, 9)), SCANS[1:])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("hdf5", ["gzip", "blosc"])
@pytest.mark.parametrize("packing", ["zlib", "MS-Numpress linear prediction compression"])
def test_what_psims_writes_is_read(path, hdf5, packing):
    from psims.controlled_vocabulary.controlled_vocabulary import OBOCache
    from psims.mzmlb import MzMLbWriter

    bundled = OBOCache(enabled=False, use_remote=False)
    options = {"h5_compression": hdf5, "h5_blocksize": 512, "vocabulary_resolver": bundled}
    with h5py.File(path, "w") as file, MzMLbWriter(file, close=False, **options) as writer:
        writer.controlled_vocabularies()
        with writer.run("run"), writer.spectrum_list(6):
            for n, scan in enumerate(SCANS[:6]):
                packings = {"m/z array": packing, "intensity array": "zlib"}
                writer.write_spectrum(
                    scan.mz, scan.intensity, id=f"scan={n}", compression=packings, encoding=64
                )
    assert_same_points(read(path), SCANS[:6], 1e-8)


@pytest.mark.parametrize("deflated, stated", [(False, False), (True, True), (False, True)])
def test_numpress_is_read_whether_zlib_is_its_own_or_that_of_hdf5(path, deflated, stated):
    def edit(text):
        return text.replace("MS:1002312", "MS:1002746").replace("MS:1002313", "MS:1002747")

    packings = (Packing("f4", deflated, codec) for codec in ("linear", "pic"))
    write_mzmlb(path, SCANS, *packings, edit=edit if stated else None)
    assert_same_points(read(path), SCANS, 1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("kind, accession", [("delta", "MS:1003089"), ("linear", "MS:1003090")])
def test_prediction_is_undone_exactly_as_psims_does(path, kind, accession, rounded, dtype):
    from psims.mzml import binary_encoding

    encode, predict = (getattr(binary_encoding, f"{kind}_{job}") for job in ("encode", "predict"))
    mz = np.sort(np.random.default_rng(0).uniform(100, 2000, 500))
    mz = (np.round(mz * 64) / 64 if rounded else mz).astype(dtype)
    term = cv(accession, f"truncation, {kind} prediction and zlib compression")
    scan = Scan(encode(mz), np.ones(500))
    write_mzmlb(path, [scan], Packing(dtype), edit=replacing(UNPACKED, term, 1))
    assert np.array_equal(read(path)[0].mz, predict(scan.mz))
    np.testing.assert_allclose(read(path)[0].mz, mz, 1e-5)


@pytest.mark.parametrize("how", ["link", "soft link", "storage", "virtual"])
def test_no_other_file_is_read(path, how):
    other, raw = write_mzmlb(path.with_name("other.h5"), SCANS), path.with_name("other.bin")
    with h5py.File(write_mzmlb(path, SCANS), "r+") as file:
        values = file.pop("mz")[:]
        if how == "storage":
            values.tofile(raw)
            file.create_dataset("mz", values.shape, "f8", external=[(raw, 0, values.nbytes)])
        elif how == "virtual":
            layout = h5py.VirtualLayout(values.shape, "f8")
            layout[:] = h5py.VirtualSource(other, "mz", values.shape)
            file.create_virtual_dataset("mz", layout)
        else:
            file["away"] = h5py.ExternalLink(other, "/")
            file["mz"] = (
                h5py.ExternalLink(other, "mz") if how == "link" else h5py.SoftLink("away/mz")
            )
    assert "never followed" in refusal(path)


def test_a_missing_filter_is_named(path, monkeypatch):
    with h5py.File(write_mzmlb(path, SCANS), "r+") as file:
        shape = file.pop("mz").shape
        file.create_dataset("mz", shape, "f8", compression=400, allow_unknown_filter=True)
    assert "unknown HDF5 filter 400" in refusal(path)
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    assert "needs the package hdf5plugin" in refusal(path)


@pytest.mark.parametrize("chunks", [None, (16,)])
def test_values_that_were_never_written_are_not_zeros(path, chunks):
    with h5py.File(write_mzmlb(path, SCANS), "r+") as file:
        file.create_dataset("intensity", file.pop("intensity").shape, "f8", chunks=chunks)
    assert "cut short" in refusal(path)


@pytest.mark.parametrize(
    "edit, problem",
    [
        (replacing('value="mz"', 'value="other"'), "no dataset 'other'"),
        (replacing('value="mz"', 'value="mzML"'), "not numpress"),
        (replacing('offset" value="0"', 'offset" value="9999"'), "cut short"),
        (replacing('offset" value="0"', 'offset" value="NA"'), "offset"),
        (replacing(r'length" value="\d+"', 'length" value="3"'), "holds 3 values"),
        (replacing(UNPACKED, '<userParam name="linear prediction"/>'), "draft"),
        (replacing(UNPACKED, cv("MS:1003781", "byte-shuffled zstd compression")), "shuffled"),
        (replacing("</mzML>", ""), "cut short"),
    ],
)
def test_a_broken_document_is_refused_with_its_fault(path, edit, problem):
    assert problem in refusal(write_mzmlb(path, SCANS, edit=edit))


def test_a_checksum_may_come_before_the_other_filters(path):
    with h5py.File(write_mzmlb(path, SCANS), "r+") as file:
        plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        plan.set_chunk((16,))
        plan.set_fletcher32()
        plan.set_shuffle()
        plan.set_deflate(4)
        file.create_dataset("mz", data=file.pop("mz")[:].astype(">f8"), dcpl=plan, chunks=(16,))
    assert_same_points(read(path), SCANS)


def test_another_kind_of_hdf5_file_is_refused(path):
    h5py.File(path, "w").close()
    assert "no dataset 'mzML'" in refusal(path)
