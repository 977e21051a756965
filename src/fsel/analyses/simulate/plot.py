"""The plot of a study: selection rates against n."""

from itertools import cycle

from fsel.analyses.simulate.naming import condition, rule_name
from fsel.render.document import Json, grouped
from fsel.render.plots import COLOURS, Figure, drawing

_MOST_PANELS, _PANELS_ACROSS = 60, 4


def rates_figure(study: Json) -> Figure:
    """A panel for each condition and set of candidates: how often each rule chose the true one, or else the last."""
    cells = {cell["cell"]: cell for cell in study["cells"]}
    panels = list(grouped(study["selection"], lambda row: (row["among"], condition(cells[row["cell"]]))).items())
    panels = sorted(panels, key=lambda panel: panel[0][0])[:_MOST_PANELS]
    names = list(dict.fromkeys(map(rule_name, study["selection"])))
    looks = (
        (colour, dash, mark)
        for dash, mark in cycle(zip(("-", "--", ":", "-."), "os^D", strict=True))
        for colour in COLOURS
    )
    styles = dict(zip(names, looks, strict=False))
    across = min(_PANELS_ACROSS, len(panels))
    down, legend_rows = -(-len(panels) // across), -(-len(names) // max(2, across))
    with drawing(max(5.5, 2.8 * across), 2.4 * down + 0.22 * legend_rows + 0.5) as figure:
        handles = {}
        for place, ((_, title), rows) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, place)
            target = next((row["candidate"] for row in rows if row["true"]), rows[-1]["candidate"])
            for name, own in grouped((row for row in rows if row["candidate"] == target), rule_name).items():
                points = sorted((row["n"], row["rate"]) for row in own if row["rate"] is not None)
                colour, dash, mark = styles[name]
                style = {"color": colour, "linestyle": dash, "marker": mark, "markersize": 3, "linewidth": 1}
                handles[name] = axes.plot([n for n, _ in points], [100 * rate for _, rate in points], **style)[0]
            others = ", ".join(dict.fromkeys(row["candidate"] for row in rows if row["candidate"] != target))
            axes.set(
                ylim=(-3, 103), xticks=sorted({row["n"] for row in rows}), xlabel="n", ylabel=f"% choosing {target}"
            )
            axes.set_title(f"{title}\nagainst {others}" if others else title, fontsize=8)
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=max(2, across), fontsize=8)
    return figure
