import gzip

import pytest

from bccheck.common.errors import BccheckError
from bccheck.readers.text import decode, decode_source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_form_of_unicode_with_any_line_ending(encoding, pack):
    assert decode(pack("ab\r\r\nc\r\né\re\n".encode(encoding)), "a.txt") == "ab\nc\né\ne\n"


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("a.cpp", b"# coding: latin-1\r\xe9", "# coding: latin-1\n\udce9"),
        ("a.py", b"# coding: latin-1\r\n\xe9", "# coding: latin-1\né"),
        ("a.py", b"# \xe9\n", "# \ufffd\n"),
    ],
)
def test_a_byte_that_is_no_utf8(name, data, text):
    assert decode_source(data, name) == text


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.cpp", b"\xff\xfea\0b", "the UTF-16 or UTF-32 text is damaged or cut off$"),
        ("a.cpp", b"\xff\xfe\x80\xdca\0", "the UTF-16 or UTF-32 text is damaged or cut off$"),
        (
            "a.cpp",
            gzip.compress(b"a", mtime=0)[:-3],
            r"the gzip data is damaged or cut off \(Compressed",
        ),
        ("a.py", b"# coding: other", "the file cannot be decoded: unknown encoding: other$"),
    ],
)
def test_damage_is_reported_with_the_files_name(name, data, message):
    with pytest.raises(BccheckError, match=f"^{name}: {message}"):
        decode_source(data, name)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_of_size_holds_after_decompression(pack):
    assert len(decode(pack(b"a" * 2**20), "a.txt", 2**20)) == 2**20
    with pytest.raises(BccheckError, match=r"^a\.txt: .* 1 MiB"):
        decode(pack(b"a" * (2**20 + 1)), "a.txt", 2**20)
