"""Writes small Thermo RAW files of version 66, with only the fields that opentfraw reads."""

import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

LOCK_MASS, EXCEPTION = 1 << 21, 1 << 20
# An Orbitrap's bin n lies at the frequency FIRST + n * STEP, and at m/z B / frequency².
FIRST, STEP, B = 800.0, -0.01, 6.4e7


def orbitrap_mz(bins):
    return B / (FIRST + STEP * np.asarray(bins)) ** 2


@dataclass
class RawScan:
    peaks: list = field(default_factory=list)  # m/z, intensity, flags
    chunks: dict = field(default_factory=dict)  # first bin: intensities
    trap: bool = False  # its bin n is stored as m/z 100 + n / 10
    level: int = 1
    positive: bool = True
    calibrated: bool = True

    def packet(self):
        profile = b""
        if self.chunks:
            axis = (100, 0.1) if self.trap else (FIRST, STEP)
            profile = struct.pack("<ddII", *axis, len(self.chunks), 50_000)
            for first, values in self.chunks.items():
                profile += struct.pack(f"<II{len(values)}f", first, len(values), *values)
        peaks = struct.pack("<I", len(self.peaks))
        peaks += b"".join(struct.pack("<ff", mz, height) for mz, height, _ in self.peaks)
        flags = b"".join(struct.pack("<I", n | peak[2]) for n, peak in enumerate(self.peaks))
        sizes = 1, len(profile) // 4, len(peaks) // 4, 0, len(self.peaks), 0, 0, 0
        return (struct.pack("<8I2f", *sizes, 100, 900) + profile + peaks + flags).ljust(100, b"\0")

    def event(self):
        preamble = bytearray(136)
        preamble[4:7] = self.positive, bool(self.chunks), self.level
        preamble[11], preamble[40] = 3, 0 if self.trap else 4
        count = 5 if self.calibrated and not self.trap else 0
        reaction = struct.pack("<I3d32x", 1, 400, 2, 35)
        return preamble + reaction + struct.pack("<I2dI5d12x", 1, 100, 900, count, 0, 0, 0, B, 0)


def write_raw(path, scans, events=None):
    """Scan n is taken after n / 2 minutes."""
    header = bytearray(1356 + 64 + 4 * 32 + 28)
    header[:18] = b"\x01\xa1" + "Finnigan".encode("utf-16-le")
    struct.pack_into("<I", header, 36, 66)
    info = bytearray(20 + 28 + 760 + 1048 + 4 * 6)
    data_at, data, index = len(header) + len(info), b"", b""
    for n, scan in enumerate(scans):
        packet = scan.packet()
        index += struct.pack("<4xI12xI6dQ8x", n, len(packet), n / 2, 0, 0, 0, 100, 900, len(data))
        data += packet
    run, run_at = bytearray(592 + 13 * 520 + 16 + 40 + 72 + 96), data_at + len(data)
    index_at = run_at + len(run)
    events_at = index_at + len(index)
    events = bytes(4) + b"".join(scan.event() for scan in scans) if events is None else events
    struct.pack_into("<I", info, 28, 1)
    struct.pack_into("<Q8xQ", info, 808, data_at, run_at)
    struct.pack_into("<II", run, 8, 1, len(scans))
    places = index_at, data_at, events_at, events_at, 0, events_at, events_at + len(events)
    struct.pack_into("<8x3I20x7Q8xQ", run, 7368, len(scans), len(scans), 1, *places, run_at)
    whole = header + info + data + run + index + events + bytes(4)
    struct.pack_into("<I", whole, 148, zlib.adler32(whole, 0))
    path.write_bytes(whole)
    return path
