"""A small file that would fill the memory is refused at once, by a process that has little."""

import base64
import gzip
import sys
import zlib

import h5py
import numpy as np
import pytest

from mstools.readers import psi_chunks
from tests.builders import (
    ZLIB,
    Scan,
    replacing,
    write_andi,
    write_imzml,
    write_mzml,
    write_mzmlb,
    write_mzxml,
)
from tests.readers.reading import read, refusal, shrink_sizes

ONE = [Scan([100], [1])]
MEBIBYTE = 1 << 20
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def zlib_bomb(mebibytes=2000):
    """Repeat one flushed block, which is far quicker than compressing it all."""
    stream = zlib.compressobj()
    first, block = (
        stream.compress(b"@" * MEBIBYTE) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    return first + block * (mebibytes - 1) + stream.flush()


def gzip_bomb(write, marker, filling, mebibytes=4000):
    def make(path):
        before, found, after = write(path.with_suffix(""), ONE).read_bytes().partition(marker)
        assert found
        block = gzip.compress(filling * (MEBIBYTE // len(filling)))
        path.write_bytes(gzip.compress(before + found) + block * mebibytes + gzip.compress(after))

    return make


def edited(write, old, new, scans=ONE):
    return lambda path: write(path, scans, edit=replacing(old, new))


def write_mgf(path, _):
    path.write_text("BEGIN IONS\nTITLE=a\n100 1\nEND IONS\n")
    return path


def packed_mzml(packed, scans=ONE):
    def make(path):
        text = f"<binary>{base64.b64encode(packed()).decode()}<"
        write_mzml(path, scans, ZLIB, ZLIB, edit=replacing("<binary>[^<]*<", text))

    return make


def packed_mzxml(path):
    text = f">{base64.b64encode(zlib_bomb()).decode()}</peaks"
    write_mzxml(path, ONE, deflated=True, edit=replacing(">[^<>]*</peaks", text))


def huge_chunk(path):
    with h5py.File(write_mzmlb(path, ONE), "r+") as file:
        del file["mz"]
        data = file.create_dataset("mz", (2**28,), "f8", chunks=(2**28,), compression="gzip")
        data.id.write_direct_chunk((0,), zlib_bomb(2048))


def swollen_chunk(path):
    with h5py.File(write_mzmlb(path, ONE, compression="gzip"), "r+") as file:
        file["mz"].id.write_direct_chunk((0,), zlib_bomb())


def huge_netcdf_name(path):
    data = write_andi(path, ONE).read_bytes()
    path.write_bytes(data[:16] + np.array(2**31 - 1, ">i4").tobytes() + data[20:])


FILES = {
    "zlib.mzML": packed_mzml(zlib_bomb),
    "many-zlib.mzML": packed_mzml(lambda: zlib.compress(b"@" * 8 * MEBIBYTE), ONE * 100),
    "zlib.mzXML": packed_mzxml,
    "chunk.mzMLb": huge_chunk,
    "swollen.mzMLb": swollen_chunk,
    "length.mzML": edited(write_mzml, 'ArrayLength="1"', 'ArrayLength="4000000000"'),
    "length.mzXML": edited(write_mzxml, 'peaksCount="1"', 'peaksCount="4000000000"'),
    "length.mzMLb": edited(write_mzmlb, 'length" value="1"', 'length" value="4000000000"'),
    "length.imzML": edited(write_imzml, 'array length" value="1"', 'array length" value="4e9"'),
    "length.cdf": huge_netcdf_name,
    "entities.mzML": edited(write_mzml, "<mzML ", f'<!DOCTYPE a [{ENTITIES}]><mzML id="&e12;" '),
    "entities.mzXML": edited(write_mzxml, "<mzXML ", f'<!DOCTYPE a [{ENTITIES}]><mzXML a="&e12;" '),
    "header.mzML.gz": gzip_bomb(write_mzml, b"<fileContent>", b" "),
    "array.mzML.gz": gzip_bomb(write_mzml, b"<binary>", b"A"),
    "tags.mzML.gz": gzip_bomb(write_mzml, b"<scan>", b"<", 12),
    "tail.mzML.gz": gzip_bomb(write_mzml, b"</run>", b" "),
    "array.mzXML.gz": gzip_bomb(write_mzxml, b'"m/z-int">', b"A"),
    "tail.cdf.gz": gzip_bomb(write_andi, np.array(100, ">f8").tobytes(), b"\0"),
    "line.mgf.gz": gzip_bomb(write_mgf, b"TITLE=", b"a"),
    "peaks.mgf.gz": gzip_bomb(write_mgf, b"100 1\n", b"100.25 1234\n"),
    "blank.mgf.gz": gzip_bomb(write_mgf, b"END IONS\n", b"\n"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_files_past_a_limit_are_refused(sh, tmp_path):
    for name, make in FILES.items():
        make(tmp_path / name)
    write_mzml(tmp_path / "sound.mzML", ONE)
    line = f"ms-bin sound.mzML {' '.join(FILES)} --width 1 --keep-going -j 1 -o m.h5"
    done = sh.run(f"ulimit -v 1000000 -t 30; {line}")
    assert done.returncode == 3
    for name, message in zip(FILES, done.stderr.splitlines(), strict=True):
        assert message.startswith(f"ms-bin: {name}: ")
        assert ("never expanded" if "entities" in name else "limit") in message


def test_a_blosc_chunk_must_claim_its_own_size(tmp_path):
    import hdf5plugin

    scans, storage = [Scan(range(500), range(500))], hdf5plugin.Blosc()
    path = write_mzmlb(tmp_path / "a.mzMLb", scans, **storage)
    assert read(path)[0].mz.tolist() == list(range(500))
    with h5py.File(path, "r+") as file:
        zeros = file.create_dataset("z", data=np.zeros(10**6), chunks=(10**6,), **storage)
        file["mz"].id.write_direct_chunk((0,), zeros.id.read_direct_chunk((0,))[1])
    assert "'mz' is damaged" in refusal(path)


@pytest.mark.parametrize("name", ["run.mzML", "run.mzML.gz"])
def test_the_limit_on_one_spectrum_is_no_limit_on_the_file(tmp_path, monkeypatch, name):
    shrink_sizes(monkeypatch, part=10**6)
    monkeypatch.setattr(psi_chunks, "MAX_ELEMENT_BYTES", 5000)
    assert len(read(write_mzml(tmp_path / name, ONE * 20))) == 20
    assert "limit" in refusal(write_mzml(tmp_path / name, [*ONE, Scan(range(500), range(500))]))
