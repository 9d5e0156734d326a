"""The comparisons as bars, with a panel for each workload."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .results import Comparison

MET, MISSED, NO_TARGET = "#0072b2", "#e69f00", "#999999"


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    labels = list(dict.fromkeys(map(_label, comparisons)))
    workloads = list(dict.fromkeys(row.workload for row in comparisons))
    size = 3.5 + 2.6 * len(workloads), 1.6 + 0.5 * len(labels)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(workloads), sharex=True, sharey=True, squeeze=False)[0]
    widest = max(max(row.ratio or 1, row.target or 1) for row in comparisons)
    for panel, workload in zip(panels, workloads, strict=True):
        panel.set(title=workload, xlim=(0, 1.25 * widest), ylim=(len(labels) - 0.5, -0.5))
        panel.set_yticks(range(len(labels)), labels)
        panel.spines[["top", "right"]].set_visible(False)
        panel.axvline(1, color="#cccccc", linewidth=1, zorder=0)
        for row in comparisons:
            if row.workload == workload:
                _bar(panel, labels.index(_label(row)), row)

    figure.suptitle("The peer's time divided by Weir's, on one core")
    key = [
        Patch(color=MET, label="target met"),
        Patch(color=MISSED, label="target missed"),
        Patch(color=NO_TARGET, label="no target"),
        Line2D([], [], color="black", marker="|", markersize=12, linestyle="", label="target"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.savefig(path, dpi=120)


def _label(row: Comparison) -> str:
    return f"{row.weir.name}\nagainst {row.peer.name}"


def _bar(panel: Axes, y: int, row: Comparison) -> None:
    if row.ratio is None:
        text = f"{'Weir' if row.weir.failure else 'peer'} failed"
    else:
        text = f"{row.ratio:.1f}x"
        colour = NO_TARGET if row.target is None else MET if row.ratio >= row.target else MISSED
        panel.barh(y, row.ratio, height=0.6, color=colour)
    if row.target is not None:
        panel.vlines(row.target, y - 0.4, y + 0.4, color="black")
    backing = {"color": "white", "pad": 0}
    end = row.ratio or 0, y
    panel.annotate(text, end, xytext=(4, 0), textcoords="offset points", va="center", bbox=backing)
