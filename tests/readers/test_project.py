import pytest

from bccheck.readers.project import folders_above, stem_of


def test_a_stem_has_no_folder_and_no_suffix():
    assert stem_of("a.b/ops.h.in") == "ops"


@pytest.mark.parametrize(
    ("path", "folders"),
    [
        ("a/b/c.h", ["a/b", "a", "", "..", "../..", "../../.."]),
        ("../a/c.h", ["../a", "..", "../..", "../../..", "../../../.."]),
        ("/X/c.h", ["/X", "/", "/..", "/../..", "/../../.."]),
    ],
)
def test_the_folders_above_a_file_reach_out_of_the_tree(path, folders):
    assert folders_above(path) == folders
