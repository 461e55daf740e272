"""Tables with named columns, as Excel and people write them."""

import pytest

from mstools.core.errors import MsError
from mstools.readers.records import read_records


def records(tmp_path, content):
    (tmp_path / "s.txt").write_bytes(content)
    return read_records(tmp_path / "s.txt", "file", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_excels_unicode_text(tmp_path, encoding):
    content = "\ufefffile\tlabel\r\n007\tContrôle\r\n".encode(encoding)
    assert records(tmp_path, content) == ({"file": ["007"], "label": ["Contrôle"]}, [2])


def test_quotes_inside_cells_and_cells_of_two_lines(tmp_path):
    content = b'file,note\na,5" disk\nb,"one\ntwo"\nc,"x, y" \n\x1a'
    columns = {"file": ["a", "b", "c"], "note": ['5" disk', "one\ntwo", "x, y"]}
    assert records(tmp_path, content) == (columns, [2, 3, 5])


@pytest.mark.parametrize("rows", [b'a,"x\nb,y\n', b'a,"x\nb,"y\nc,z\n', b'a,"x\n'])
def test_a_stray_quote_swallows_no_row(tmp_path, rows):
    with pytest.raises(MsError, match="line 2 has a quote"):
        records(tmp_path, b"file,label\n" + rows)
