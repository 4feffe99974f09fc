import numpy as np
import pandas as pd
import pytest

from woodlib.book.label_sheet import codebook_id, read_labels, write_sheet
from woodlib.errors import WoodlibError

CODEBOOK = np.random.default_rng(0).random((50, 128), np.float32)
ID = codebook_id(CODEBOOK)
EXPECTED = {7: "CC-V&R", 12: "CL-general"}


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "labels.csv"
    path.write_bytes(text.replace("ID", ID).encode(encoding))
    return read_labels(path, CODEBOOK).to_dict()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_blank_sheet_can_be_filled_in_and_read(tmp_path, suffix):
    sheet = pd.read_csv(write_sheet(tmp_path, CODEBOOK, [7, 3, 12, 7]))
    assert sheet["codeword"].tolist() == [7, 3, 12]
    sheet["anatomy"] = sheet["codeword"].map(EXPECTED)
    path = tmp_path / f"named{suffix}"
    (sheet.to_csv if suffix == ".csv" else sheet.to_excel)(path, index=False)
    assert read_labels(path, CODEBOOK).to_dict() == EXPECTED


def test_a_sheet_that_is_being_filled_in_is_not_overwritten(tmp_path):
    path = write_sheet(tmp_path, CODEBOOK, [7])
    path.write_text(path.read_text().replace(",7,", ",7,CL-R"))
    assert read_labels(write_sheet(tmp_path, CODEBOOK, [7]), CODEBOOK).to_dict() == {7: "CL-R"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "codebook;codeword;anatomy\r\nID;7;CC – V & R\r\nID;12;CL-general\r\n;;\r\n",
        "Mine\n\nAnatomy \tCode word\tCodebook\tNote\ncc r+v\t7.0\tID\tsûr\ncl General\t12\t\t\n",
        "codebook,codeword,anatomy\nID,7,CC-R and V\nID,3\nID,7,CC-V&R\n,12, CL/general\n",
    ],
)
def test_how_the_sheet_was_saved_does_not_matter(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_labels_of_another_codebook_are_refused(tmp_path):
    path = write_sheet(tmp_path, CODEBOOK, [7])
    path.write_text(path.read_text().replace(",7,", ",7,CL-R"))
    with pytest.raises(WoodlibError, match=f"{path.name}.*for codebook {ID}.*new sheet"):
        read_labels(path, CODEBOOK[::-1])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (",7,CC-V", "not named"),
        ("ID,7,CC-V\nbbbbbbbbbb,8,CC-V", "bbbbbbbbbb"),
        ("ID,7,", "column is empty"),
        ("ID,50,CC-V\nID,1.5,CC-V\nID,,CC-V", "(?s)Row 2.*0 to 49.*Row 3.*Row 4"),
        ("ID,7,vessel\nID,8,CC\nID,9,CC-V&general", "(?s)Row 2.*Row 3.*Row 4.*no label"),
        ("ID,7,CC-V\nID,7,CL-V", "Row 3: Codeword 7 is CC-V above"),
        ("ID,7,CC-V,R", "Row 2 has more cells"),
    ],
)
def test_a_faulty_sheet_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(WoodlibError, match=cause):
        read(tmp_path, f"codebook,codeword,anatomy\n{rows}\n")


def test_faulty_headings_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(WoodlibError, match="no column 'codebook'"):
        read(tmp_path, "codeword,anatomy\n7,CC-V\n")
    with pytest.raises(WoodlibError, match="more than one column 'anatomy'"):
        read(tmp_path, "codebook,codeword,anatomy,anatomy\nID,7,CC-V,CL-V\n")
    with pytest.raises(WoodlibError, match="absent.csv: No such file"):
        read_labels(tmp_path / "absent.csv", CODEBOOK)
