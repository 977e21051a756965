"""Feed each reader mutated files. Any outcome but a result or an `FselError`, and any slow one, is a finding.

Run: python benchmarks/fuzz.py [seconds for each reader] [reader ...]
"""

import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import harness  # noqa: F401

import fsel
from fsel.analyses.simulate.read import read_study
from fsel.data.items import choose_items
from fsel.data.options import DataOptions
from fsel.data.reading import Variables, read_dataset
from fsel.estimators.bayes.settings import checked_settings
from fsel.estimators.bayes.target import make_target
from fsel.io.read import open_table
from fsel.syntax.toml import toml_file

ITEMS = ["x1", "x2", "x3"]
EXAMPLES = Path(__file__).parents[1] / "examples"
SLOW = 20
MEMORY = 4 << 30
ODD = [
    *"\n\r\t\0 +-*/^?!#()[]{}\"'`,;:|<>=~.@$&%\\é能\ufeff",
    *["=~", "~~", ":=", "==", "...", "NA", "nan", "inf", "0", "-1", "1e308", "1e-320", "9" * 30, "true", "[]", '""'],
    "__import__('os').abort()",
]

MODEL = """# fsel: std_lv
f =~ NA*x1 + a*x2 + start(0.5)*x3 + lower(0)*x4
g =~ x5 ... x8 + equal("f=~x3")*x9
g ~ c(b, 1)*f + `age in years`; x1 ~ 1; x2 ~~ 0.1?x3
u | t1 + t2
d := sqrt(a^2 + b) / 2
a > 0
a == 2*b
"""
INPUT = """TITLE: a test
DATA: FILE IS data.dat;
VARIABLE: NAMES ARE x1-x9 g; USEVARIABLES = x1-x8; MISSING ARE ALL (-99); CATEGORICAL = x7;
  GROUPING = g (1 = a 2 = b);
ANALYSIS: ESTIMATOR = WLSMV;
MODEL: f BY x1@1 x2*0.5 (a) x3-x4 (l3-l4); h BY x5-x7; h ON f x8 (b c);
  x1 x2 PWITH x5 x6; [x1@0 f]; [x7$1]; f@1;
MODEL b: [x2]; f BY x3;
MODEL CONSTRAINT: NEW(d); d = a*b; 0 = l3 - l4;
MODEL INDIRECT: x5 IND f;
"""
PRIORS = """[loadings]
mean = 0.0
variance = 1.0
[residuals]
shape = 11.0
scale = 3.0
[factors]
df = 7.0
scale = [[3.0, 0.9, 0.9], [0.9, 3.0, 0.9], [0.9, 0.9, 3.0]]
[slab]
probability = 0.5
"""
STUDY_EXTRAS = "\n[distributions.d]\ntails = 5\ncuts = [-1, 1]\nmissing = 0.1\n[bayes]\ndraws = 100\n"


def read_model(path):
    fsel.compile(path).to_dict()


def read_data(path):
    table = open_table(path)
    for options in (DataOptions(), DataOptions(group="sex"), DataOptions(cov=True, n=50)):
        try:
            read_dataset(table, Variables(ITEMS, [ITEMS]), options).moments  # noqa: B018
        except fsel.FselError:
            continue
    assert table.size == len(table.cells(0))
    assert all(map(table.place, range(table.size)))
    with suppress(fsel.FselError):
        choose_items(table, (), (), DataOptions())
    read_dataset(table, Variables(ITEMS, [ITEMS], ordered=ITEMS), DataOptions()).polychorics()[0].gamma()


def priors_reader():
    model = fsel.compile(EXAMPLES / "holzinger.fa", meanstructure=True).compiled
    rows = read_dataset(open_table(EXAMPLES / "holzinger.csv"), Variables(model.observed), DataOptions())
    return lambda path: make_target(model, rows.moments, rows.rows, checked_settings(toml_file(path)))


def readers():
    rows = "".join((EXAMPLES / "holzinger.csv").read_text().splitlines(keepends=True)[:14])
    tables = [rows, rows.replace(",", ";").replace(".", ","), "x1,x2,x3\n1\n.5,1\n.4,.3,1\nSD,1,2,3\n"]
    study = (EXAMPLES / "study.toml").read_text() + STUDY_EXTRAS
    return {
        "lavaan": ("model.fa", [MODEL, (EXAMPLES / "democracy.fa").read_text(), *MODEL.splitlines()[1:3]], read_model),
        "mplus": ("model.inp", [INPUT, re.sub(r"  GROUPING.*\n|MODEL b.*\n", "", INPUT)], read_model),
        "data": ("data.csv", tables, read_data),
        "priors": ("priors.toml", [PRIORS], priors_reader()),
        "study": ("study.toml", [study], lambda path: read_study(toml_file(path), str(path), path.parent)),
    }


def mutated(text, chance):
    tokens = re.findall(r"[\w.]+|[^\w.]", text)
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        at, length = chance.randrange(len(tokens)), chance.choice([0, 1, 1, 1, 3, 12])
        other = chance.randrange(len(tokens))
        like = [token for token in tokens if token[:1].isdigit() == tokens[at][:1].isdigit() and token[:1].isalnum()]
        choices = [[""], [chance.choice(ODD)], [chance.choice(like or ODD)], tokens[other : other + length + 1]]
        tokens[at : at + length] = chance.choice(choices) * chance.choice([1] * 30 + [2, 60, 3000])
    content = "".join(tokens).encode()
    return content if chance.random() < 0.98 else content[: chance.randrange(len(content) + 1)] + chance.randbytes(9)


def too_slow(*_):
    raise TimeoutError(f"over {SLOW} s")


def fuzz(name, file, seeds, read, seconds):
    chance, findings, tried, accepted = random.Random(name), {}, 0, 0
    end = time.process_time() + seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < end:
            Path(folder, file).write_bytes(content := mutated(chance.choice(seeds), chance))
            tried += 1
            signal.setitimer(signal.ITIMER_PROF, SLOW)
            try:
                read(Path(folder, file))
                accepted += 1
            except fsel.FselError as error:
                str(error)
            except Exception as error:
                own = [frame for frame in traceback.extract_tb(error.__traceback__) if "fsel" in frame.filename][-1]
                findings.setdefault(f"{Path(own.filename).name}:{own.lineno} {type(error).__name__}", (error, content))
            signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{name}: {tried:,} files in {seconds:g} s, {accepted:,} accepted, {len(findings)} findings", flush=True)
    for place, (error, content) in findings.items():
        kept = Path(tempfile.mkdtemp(prefix="fuzz-"), file)
        kept.write_bytes(content)
        print(f"  {place}: {str(error)[:100]} ({kept})", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for reader, parts in readers().items():
        if reader in sys.argv[2:] or not sys.argv[2:]:
            fuzz(reader, *parts, float(sys.argv[1]) if sys.argv[1:] else 600)
