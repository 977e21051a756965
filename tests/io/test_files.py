"""Files as people save them give the clean file's numbers, or a message that says where and why not."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, M3

import fsel
from fsel.io import delimited
from fsel.io.read import open_table

NAMES = ["größe", "b"]
VALUES = np.array([[1.5, 2], [np.nan, -3.25], [4, np.nan], [1234.5, 0.125]])
CLEAN = "id,größe,b\n1,1.5,2\n2,,-3.25\n3,4,\n4,1234.5,0.125\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": " id  größe  b\n 1  1.5  2\n 2  NA  -3.25\n 3 4  .\n 4\t1234.5  0.125\n",
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1234", "1.234"),
    "quoted commas": 'id,größe,b\n1,"1,5",2\n2,,"-3,25"\n3,4,\n4,"1234,5","0,125"\n',
    "declared": "sep=;\n" + EUROPEAN,
    "bom": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Study 2, wave 1\nExported 2024,,\n\n" + CLEAN,
    "notes": CLEAN + "\nSource: the survey, 2024\n".replace(",", ""),
    "blank rows": CLEAN.replace("\n", "\n \n"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("größe,b", "Größe,B"),
    "marks": CLEAN.replace(",,", ",#N/A,").replace(",\n", ",.\n").replace("-", "−"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row names": '"größe","b"\n"1",1.5,2\n"2",NA,-3.25\n"3",4,NA\n"4",1234.5,0.125\n',
    "line break in a cell": CLEAN.replace("\n2,", '\n"two,\n""lines""",'),
    "qualtrics": CLEAN.replace("b\n", 'b\nWho?,How tall?,Why?\n"{""ImportId"":""a""}",{},{}\n'),
}


@pytest.mark.parametrize("block", [1, 1 << 18])
@pytest.mark.parametrize("way", SAVED)
def test_text_files(write, monkeypatch, way, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    table = open_table(write("data.csv", SAVED[way]))
    np.testing.assert_array_equal(table.numbers(NAMES), VALUES)
    assert len(table.cells(0)) == 4


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("-3.25", "many"), "line 3: column b holds 'many'"),
        ("Title\n\n" + CLEAN.replace("-3.25", '"3,2"'), "line 5: column b holds '3,2', which has a decimal comma"),
        ("größe;b\n1,234;2\n3;4\n", "line 2: column größe holds '1,234', which may mean 1.234 or 1234"),
        (CLEAN.replace("1.5", "1,5"), "line 2: 4 values for 3 columns"),
        (CLEAN.replace("3,4,", "3,4"), "line 4: 2 values"),
        (CLEAN.replace("\n2,", '\n"2,'), "line 3.*quotation mark"),
        (CLEAN + "Total,1240,-1.125\n", "summary"),
        (CLEAN.replace("id", "b"), "2 columns named b"),
        (CLEAN.replace("größe", "grösse1"), "Did you mean grösse1"),
        (CLEAN.partition("\n")[2], "Add a row of names"),
        (b"GIF8\x00\x81\x02", "not text"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        ("\n\n", "empty"),
    ],
)
def test_doubtful_files_are_refused(write, text, words):
    with pytest.raises(fsel.DataError, match=words):
        open_table(write("data.csv", text)).numbers(NAMES)


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "xpt", "parquet"])
def test_stored_formats(tmp_path, suffix):
    frame, path = pd.DataFrame(VALUES, columns=["a", "b"]).assign(g=list("uvuv")), tmp_path / f"data.{suffix}"
    writers = {
        "xlsx": lambda: frame.to_excel(path, startrow=2, startcol=1, index=False),
        "sav": lambda: pyreadstat.write_sav(
            frame.fillna({"a": 99}), path, missing_ranges={"a": [99]}, variable_value_labels={"a": {4: "often"}}
        ),
        "dta": lambda: pyreadstat.write_dta(frame, path),
        "xpt": lambda: pyreadstat.write_xport(frame, path),
        "parquet": lambda: frame.to_parquet(path),
    }
    writers[suffix]()
    np.testing.assert_array_equal(open_table(path).numbers(["a", "b"]), VALUES)
    assert open_table(path).labels("g") == list("uvuv")


def test_one_of_several_data_sheets_must_be_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for wave in (1, 2):
            pd.DataFrame(VALUES * wave, columns=NAMES).to_excel(book, sheet_name=f"Wave {wave}", index=False)
    with pytest.raises(fsel.DataError, match="several sheets"):
        open_table(path)
    np.testing.assert_array_equal(open_table(f"{path}#Wave 2").numbers(NAMES), 2 * VALUES)


def test_standard_input(run, write):
    result = run("fit", write("m.fa", M3), "-", "--json", stdin=(EXAMPLES / "holzinger.csv").read_bytes())
    assert result.json["measures"]["chisq"] == pytest.approx(85.306, abs=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "größe", "año_Ñ"])
def test_model_files_in_any_usual_encoding(write, encoding, name):
    assert fsel.compile(write("m.fa", f"{name} =~ a1 … a3 # “ok”\r\n".encode(encoding))).latent == [name]


def test_a_factor_may_differ_from_a_column_in_letter_case_alone(holzinger):
    assert fsel.compile("Grade =~ X1 + X2 + X3").fit(holzinger).converged
    with pytest.raises(fsel.ModelError, match="also a column"):
        fsel.compile("grade =~ x1 + x2 + x3").fit(holzinger)


def test_reading_text_does_not_import_pandas():
    code = "import sys, fsel.io.read as r; r.open_table(sys.argv[1]).numbers(['grade']); print('pandas' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, EXAMPLES / "holzinger.csv"], capture_output=True, text=True)
    assert done.stdout == "False\n"


@given(st.lists(st.floats(-1e25, 1e25) | st.integers(-999, 999) | st.decimals(-9, 9, places=3), min_size=1))
def test_bulk_reading_agrees_with_python(values):
    text = "a,b\n" + "".join(f'{value},"x,y"\n' for value in values)
    read = delimited.DelimitedTable(text, "data").numbers(["a"])[:, 0]
    np.testing.assert_array_max_ulp(read, np.array(values, dtype=float), 1)


@pytest.mark.parametrize("cell", ["1-2", "1.2.3", "--1", "1e", "1_0", "5%", "1 2"])
def test_bulk_reading_takes_nothing_else_for_a_number(cell):
    with pytest.raises(fsel.DataError, match="line 3"):
        delimited.DelimitedTable(f"a,b\n1,2.5\n{cell},3\n", "data").numbers(["a", "b"])


def test_two_spellings_of_one_group_are_refused(write):
    with pytest.raises(fsel.DataError, match="both 'Girl' and 'girl'"):
        open_table(write("data.csv", "g,a\nGirl,1\nboy,2\ngirl,3\n")).labels("g")
