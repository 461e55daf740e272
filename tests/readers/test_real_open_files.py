"""Public mzXML, mzMLb and MGF files, against what independent readers found in them."""

import pytest

from tests.readers.reading import read
from tests.readers.test_real_files import cases, check


@pytest.mark.parametrize("format", ["mzxml", "mzmlb", "mgf"])
def test_real_files_hold_what_other_readers_found(shared, subtests, format):
    for case in cases(shared, format):
        with subtests.test(case["file"]):
            path = shared / "formats" / case["file"]
            if format == "mgf":
                # The other readers give no polarity; these files state positive charges.
                assert {scan.polarity for scan in read(path)} == {"+"}
                case["polarities"] = "+"
            check(path, case)
