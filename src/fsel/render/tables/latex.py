"""Tables as a LaTeX document. Each `longtable` can be copied into a manuscript that loads the same packages."""

from collections.abc import Iterator, Sequence

from fsel.render.document import WRAPPED, Cell, Numeral, Symbol, Table, text_of

_GREEK = dict(zip("αβχλωΔ", ("alpha", "beta", "chi", "lambda", "omega", "Delta"), strict=True))
_MATH = {"²": "^2", "→": r"\rightarrow", "↔": r"\leftrightarrow", "≥": r"\geq", "≤": r"\leq", "−": "-", "±": r"\pm"}
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {char: "{" + char + "}" for char in "[]*"}  # after a line's end they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}", "—": "---"}
    | {char: f"$\\{name}$" for char, name in _GREEK.items()}
    | {char: f"${code}$" for char, code in _MATH.items()}
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm%s]{geometry}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\fi
\usepackage{array,booktabs,longtable}
\begin{document}
\small
"""
_UPRIGHT_CHARACTERS = 105


def latex(tables: Sequence[Table]) -> str:
    wide = any(table.width > _UPRIGHT_CHARACTERS for table in tables)
    lines = (line for number, table in enumerate(tables, 1) for line in _lines(number, table))
    return "\n".join([_PREAMBLE % (",landscape" * wide), *lines, r"\end{document}", ""])


def _lines(number: int, table: Table) -> Iterator[str]:
    wrapped = r">{\raggedright\arraybackslash}p{17em}"
    kinds = zip(table.numeric, table.widths, strict=True)
    columns = ["r" if numeric else wrapped if width >= WRAPPED else "l" for numeric, width in kinds]
    yield rf"\begin{{longtable}}[l]{{{''.join(columns)}}}"
    for caption in (rf"\textbf{{Table {number}}}", rf"\textit{{{_escaped(table.title)}}}"):
        yield rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\makebox[0pt][l]{{{caption}}}}} \\[2pt]"
    for end in (r"\endfirsthead", r"\endhead"):
        yield from (r"\toprule", _row(table.header), r"\midrule", end)
    yield from (r"\bottomrule", r"\endfoot")
    for row in table.rows:
        heading = len(row) < len(columns)
        yield rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{_escaped(row[0])}}}}} \\*" if heading else _row(row)
    yield r"\end{longtable}"
    if table.note:
        yield rf"\vspace{{-1em}}\noindent\textit{{Note.}} {_escaped(table.note)}"
    yield "\n\\bigskip\n"


def _row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(cell: Cell) -> str:
    text = text_of(cell).translate(_ESCAPES)
    if isinstance(cell, Numeral):
        text = "$-$" + text[1:] if text.startswith("-") else text
        return rf"\textbf{{{text}}}" if cell.bold else text
    return rf"\textit{{{text}}}" if isinstance(cell, Symbol) else text
