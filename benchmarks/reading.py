"""Reading a large CSV file, against pandas.read_csv. Give the number of rows; the default is a million."""

import sys
import tempfile
from pathlib import Path

from harness import cfa_data, median_seconds, pd, report

from fsel.io.read import open_table

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
BLOCK = 10_000


def read(path):
    table = open_table(path)
    return table.numbers(table.columns)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "data.csv")
    for kind, places in (("ratings", 0), ("4 decimals", 4), ("full precision", 17)):
        for missing in (0.0, 0.03):
            rows = cfa_data(30, 5, BLOCK, missing=missing).round(places)
            header, _, body = (rows if places else rows.astype("Int64")).to_csv(index=False).partition("\n")
            path.write_text(f"{header}\n{body * (ROWS // BLOCK)}")
            peer = median_seconds(lambda: pd.read_csv(path))
            work = f"read {ROWS:,} rows of 30 columns, {kind}, {missing:.0%} missing"
            report(work, median_seconds(lambda: read(path)), {"pandas": peer}, 1)
