"""What each format holds, and that users' text stays text in it."""

import base64
import csv
import html
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import docx
import openpyxl
import pandas as pd
import pytest
from support import EXAMPLES

import fsel

NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=b()>',
    "=1+1",
    "@SUM(A1);=2+2",
    r"\input{/x} 5% & $a_b^$ #~",
    "[link](http://a.b) | *c*",
    "{{ 7*7 }}",
    "-x8",
    "größe",
]
FACTOR, GROUP = "+<b>f</b>", "=HYPERLINK(1)\x07"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data = pd.read_csv(EXAMPLES / "holzinger.csv").rename(columns={f"x{i}": name for i, name in enumerate(NAMES, 1)})
    data["school"] = data.school.replace("Pasteur", GROUP)
    lines = (f"`{f}` =~ " + " + ".join(f"`{n}`" for n in NAMES[3 * k :][:3]) for k, f in enumerate((FACTOR, "t", "s")))
    fit, folder = fsel.compile("\n".join(lines)).fit(data, group="school"), tmp_path_factory.mktemp("hostile")
    fit.save_report(folder / "out.html")
    fit.diagram(folder / "out.svg")
    (folder / "notebook.html").write_text(fit._repr_html_(), encoding="utf-8")
    for suffix in ("docx", "tex", "md", "csv", "xlsx"):
        fit.save_tables(folder / f"out.{suffix}")
    return folder


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("name", ["out.html", "notebook.html"])
def test_html_has_no_script_and_asks_for_nothing(folder, name):
    page = Page((folder / name).read_text(encoding="utf-8"))
    assert {*NAMES, FACTOR} <= set(page.texts)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert all(own["href"].startswith("#") for _, own in page.tags if "href" in own)
    images = [own["src"].removeprefix("data:image/svg+xml;base64,") for tag, own in page.tags if tag == "img"]
    assert NAMES[0] in ElementTree.fromstring(base64.b64decode(images[0])).itertext()
    assert all(ElementTree.fromstring(base64.b64decode(image)).tag.endswith("svg") for image in images)


def test_svg(folder):
    root = ElementTree.parse(folder / "out.svg").getroot()
    assert set(NAMES) <= set(root.itertext())
    assert not [node for node in root.iter() if node.tag.endswith(("script", "img"))]


def test_excel_has_numbers_and_text_but_no_formula(folder):
    cells = [cell for sheet in openpyxl.load_workbook(folder / "out.xlsx") for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells} == {"n", "s"}
    assert set(NAMES) <= {cell.value for cell in cells}
    chisq = next(cell for cell in cells if isinstance(cell.value, float))
    assert (chisq.value, chisq.number_format) == (pytest.approx(115.851, abs=1e-3), "0.00")


def test_csv_has_no_formula(folder):
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC) for cell in row]
    texts = [cell for cell in cells if isinstance(cell, str)]
    assert {"'=1+1", "'-x8", "größe"} <= set(texts)
    assert not [part for text in texts for part in text.split(";") if part.strip().startswith(tuple("=+-@"))]
    assert pytest.approx(115.851, abs=1e-3) in [cell for cell in cells if isinstance(cell, float)]


def test_word(folder):
    tables = docx.Document(folder / "out.docx").tables
    assert [cell.text for cell in tables[0].rows[1].cells][1:4] == ["115.85", "48", "< .001"]
    assert set(NAMES) <= {row.cells[0].text for row in tables[1].rows}


def test_markdown(folder):
    text = (folder / "out.md").read_text(encoding="utf-8")
    assert not re.search(r"<\w|(?<!\\)\]\(|(?<!\\)\$|http:", text)
    rows = [re.split(r"(?<!\\)\|", line) for line in text.split("**Table ")[2].splitlines() if line.startswith("|")]
    assert len({len(row) for row in rows}) == 1
    assert set(NAMES) <= {html.unescape(re.sub(r"\\(.)", r"\1", row[1].strip())) for row in rows}


def test_latex(folder):
    text = (folder / "out.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{/x\} 5\% \& \$a\_b\textasciicircum{}\$ \#\textasciitilde{} &" in text
    assert "\n{[}link{]}" in text
    assert {char for char in text if not char.isascii()} <= set("öß–")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_shows_the_names_as_text(folder, tmp_path):
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", f"user-data-dir={tmp_path}", "dump-dom", "enable-logging=stderr"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), (folder / "out.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    page = Page(shown.stdout)
    tags = [tag for tag, _ in page.tags]
    assert {*NAMES, "115.85", "Methods"} <= set(page.texts)
    assert (tags.count("script"), tags.count("img")) == (0, 4)
    assert "Content Security Policy" not in shown.stderr
