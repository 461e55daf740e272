"""The commands that copy, annotate and describe matrices."""

from sweeps import beside_reading

CASES = [
    beside_reading(f"ms-split, {shape}", f"ms-split {shape}.h5 -o out/a.h5", f"{shape}.h5")
    for shape in ("wide", "tall", "sparse")
]
