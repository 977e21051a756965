"""One matrix, printed in the ways that papers and programs print it."""

import numpy as np
import pandas as pd
import pytest

import fsel
from fsel.io.matrix import read_matrix
from fsel.io.read import open_table

NAMES = ["X", "M", "Y"]
R = np.array([[1, 0.5, -0.3], [0.5, 1, 0.4], [-0.3, 0.4, 1]])
SD = np.array([2, 1.5, 3])
CORRELATIONS = [
    "X,M,Y\n1,.5,-.3\n.5,1,.4\n-.3,.4,1\n",
    "X M Y\n1\n.5 1\n-.3 .4 1\n",
    "Y,X,M\n1,-.3,.4\n,1,.5\n,,1\n",
    "X M Y\n1 .5 -.3\n1 .4\n1\n",
    "X M Y\n.5\n-.3 .4\n",
    "X 1\nM .5 1\nY -.3 .4 1\n",
    ";X;M;Y\nX;1;;\nM;0,5;1;\nY;-0,3;0,4;1\n",
    "Table 2\nVariable\t1\t2\t3\n1. X\t—\n2. M\t.50**\t—\n3. Y\t−.30*\t.40**\t—\nNote. N = 200. * p < .05\n",
    ",1,2\n1. X,,\n2. M,.5,\n3. Y,-.3,.4\n",
    "1\n.5 1\n-.3 .4 1\n",
    "Y,name,M,X,remark\n-.3,X,.5,1,checked\n.4,M,1,.5,\n1,Y,.4,-.3,\n",
    '"X" "M" "Y"\n"X" 1 NA NA\n"M" .5 1 NA\n"Y" -.3 .4 1\n',
]
WITH_SDS = [
    "X 1\nM .5 1\nY -.3 .4 1\nMean 7 8 9\nSD 2 1.5 3\n",
    ",X,M,Y\nMean,7,8,9\nS.D.,2,1.5,3\nX,1\nM,.5,1\nY,-.3,.4,1\n",
    "Variable,Mean,SD,1,2,3\n1. X,7,2,(.81)\n2. M,8,1.5,.5,(.77)\n3. Y,9,3,-.3,.4,(.9)\n",
    "Variable,M,SD,1,2\n1. X,7,2\n2. M,8,1.5,.5\n3. Y,9,3,-.3,.4\n",
    "X,M,Y\n4\n1.5,2.25\n-1.8,1.8,9\nMean,7,8,9\nSD,2,1.5,3\n",
]


def read(data):
    moments, notes = read_matrix(open_table(data), NAMES, 200, None)
    return moments.cov[0, 0] * 200 / 199, moments.mean[0, 0], [note.code for note in notes]


@pytest.mark.parametrize("text", CORRELATIONS)
def test_correlations(write, text):
    cov, _, notes = read(write("r.txt", text))
    np.testing.assert_allclose(cov, R)
    assert notes == ["unnamed-matrix"] * ("X" not in text) + ["correlation-matrix"]


@pytest.mark.parametrize("text", WITH_SDS)
def test_means_and_standard_deviations(write, text):
    cov, mean, notes = read(write("r.txt", text))
    np.testing.assert_allclose(cov, R * np.outer(SD, SD))
    assert (mean.tolist(), notes) == ([7, 8, 9], [])


def test_frames_and_workbooks(tmp_path):
    frame = pd.DataFrame(R, index=NAMES, columns=NAMES)
    frame.to_excel(tmp_path / "r.xlsx")
    for data in (frame, frame.reset_index(drop=True), frame.iloc[::-1], tmp_path / "r.xlsx"):
        np.testing.assert_allclose(read(data)[0], R)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X,M,Y\n1,.5,-.3\n.6,1,.4\n-.3,.4,1\n", "X and M differs from its mirror image"),
        ("X,M,Y\n1\n.5,1\n-.3,,1\n", "M and Y is missing"),
        ("X,M,Y\n1\n.5,1\n-.3,oops,1\n", "row Y: column M holds 'oops'"),
        ("X,M,Y\n" + "1,2,4\n" * 9, "not a square matrix"),
        ("1\n.5 1\n", "no names"),
        ("XM,YY\nSD,1,2\nSD,1", "not a square matrix"),
        (",X,M,Y\nX,about 1\nM,.5,1\nY,-.3,.4,1\n", "row X: column X holds 'about 1'"),
        ("X 1\nM .5 1\nY -.3 .4 1\nspread 2 1.5 3\n", "need the names M and SD"),
        ("X .8\nM .5 .7\nY -.3 .4 .9\nSD 2 1.5 3\n", "neither 1 nor"),
    ],
)
def test_faulty_matrices(write, text, words):
    with pytest.raises(fsel.DataError, match=words):
        read(write("r.txt", text))
