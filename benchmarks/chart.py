"""Print a run that `scoreboard.py --out` saved as Markdown tables, and draw it. Drawing needs matplotlib."""

import argparse
import json
from pathlib import Path
from typing import Any

from report import markdown

PEERS = {"cvcuda": "CV-CUDA", "torch": "torch.compile", "opencv": "OpenCV", "bytewise": "Copy, then blend"}
LOOP_PEERS = {"cvcuda": "CV-CUDA", "torch": "torch"}
LIBRARIES = {"cupy": "CuPy", "cvcuda": "CV-CUDA", "torch": "torch", "cv2": "OpenCV"}

# The chart has no background, so its colours are mid-tones that show on white and on black.
INK = "#7d8590"
COLOURS = {"cvcuda": "#2f9e6e", "torch": "#e0822d", "bytewise": "#4c8fe0"}
TICKS = (0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)

Run = dict[str, Any]


def speed_up(job: dict[str, Any], peer: str) -> float | None:
    milliseconds = job["peers"].get(peer, {}).get("milliseconds")
    return milliseconds and milliseconds / job["opspec"]["milliseconds"]


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}x"


def peers_in(run: Run) -> list[str]:
    return [peer for peer in PEERS if any(peer in job["peers"] for job in run["jobs"])]


def heading(run: Run) -> str:
    hardware = run["hardware"]
    versions = ", ".join(f"{name} {run['versions'][key]}" for key, name in LIBRARIES.items() if key in run["versions"])
    copy = f"copy at {run['copy_gigabytes_per_second'] / 1000:.2f} TB/s"
    return f"{hardware['gpu']}, {copy}; {hardware['cores']} cores of {hardware['cpu']}; {versions}"


def time_cell(job: dict[str, Any], peer: str) -> str:
    if peer not in job["peers"]:
        return ""
    ratio = speed_up(job, peer)
    if ratio is None:
        return "not run"
    milliseconds = job["peers"][peer]["milliseconds"]
    return f"{milliseconds:.{3 if milliseconds < 10 else 1}f} ({times(ratio)})"


def mismatch_cell(job: dict[str, Any], peer: str) -> str:
    if peer not in job["peers"]:
        return ""
    share = job["peers"][peer].get("off_oracle")
    if share is None:
        return "not run"
    return "exact" if share == 0 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def time_row(job: dict[str, Any], peers: list[str]) -> list[str]:
    own = job["opspec"]
    share = "skips pixels" if own["share_of_copy"] is None else f"{own['share_of_copy']:.0%}"
    return [job["title"], f"{own['milliseconds']:.3f}", share, *(time_cell(job, peer) for peer in peers)]


def loop_cell(loop: dict[str, Any], peer: str) -> str:
    microseconds = loop["peers"].get(peer, {}).get("microseconds")
    return f"{microseconds:,.1f} ({times(microseconds / loop['microseconds'])})" if microseconds else "not run"


def loop_table(loops: list[dict[str, Any]]) -> str:
    header = ["Step", "opspec, µs", "On the host: new; repeated", *(f"{name}, µs" for name in LOOP_PEERS.values())]
    rows = []
    for loop in loops:
        own = f"{loop['microseconds']:,.1f}", "; ".join(f"{each:,.1f}" for each in loop["on_host"])
        rows.append([loop["title"], *own, *(loop_cell(loop, peer) for peer in LOOP_PEERS)])
    return markdown(header, rows)


def table(run: Run) -> str:
    """The machine; the loops and batches, with opspec's speed-up in brackets; and the peers' share of wrong values."""
    peers = peers_in(run)
    header = ["Job", "opspec, ms", "Share of copy", *(f"{PEERS[peer]}, ms" for peer in peers)]
    parts = [heading(run), loop_table(run["loops"])] if run.get("loops") else [heading(run)]
    parts.append(markdown(header, (time_row(job, peers) for job in run["jobs"])))
    if peers:
        rows = ([job["title"], *(mismatch_cell(job, peer) for peer in peers)] for job in run["jobs"])
        parts.append(markdown(["Values off the oracle", *(PEERS[peer] for peer in peers)], rows))
    return "\n\n".join(parts)


def draw_bars(axes: Any, run: Run) -> list[float]:
    """Each bar starts at 1x, so that a loss points left. Returns the speed-ups."""
    drawn, labelled = [], set()
    for row, job in enumerate(run["jobs"]):
        ratios = {peer: ratio for peer in COLOURS if (ratio := speed_up(job, peer))}
        thickness = 0.8 / max(len(ratios), 2)
        for index, (peer, ratio) in enumerate(ratios.items()):
            y = row + (index - (len(ratios) - 1) / 2) * thickness
            label = None if peer in labelled else PEERS[peer]
            axes.barh(y, ratio - 1, thickness * 0.9, left=1, color=COLOURS[peer], label=label)
            offset, side = (3, "left") if ratio >= 1 else (-3, "right")
            axes.annotate(
                times(ratio), (ratio, y), (offset, 0), textcoords="offset points", ha=side, va="center", size=8
            )
            labelled.add(peer)
            drawn.append(ratio)
    return drawn


def draw(run: Run, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    inked = dict.fromkeys(("text.color", "xtick.color", "ytick.color"), INK)
    matplotlib.rcParams.update({**inked, "svg.hashsalt": "opspec", "font.size": 10})
    titles = [job["title"] for job in run["jobs"]]
    figure = Figure(figsize=(9, 1.2 + 0.42 * len(titles)), layout="constrained")
    axes = figure.subplots()
    ratios = draw_bars(axes, run)
    if not ratios:
        raise SystemExit("the run has no GPU peer to draw")
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_yticks(range(len(titles)), titles)
    axes.set(xlim=(min(*ratios, 1) / 1.5, max(*ratios, 1) * 1.5), ylim=(len(titles) - 0.4, -0.6), axisbelow=True)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=INK, alpha=0.2)
    axes.axvline(1, color=INK, linewidth=1)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(COLOURS), frameon=False)
    figure.suptitle(f"opspec's speed-up over each peer, on one {run['hardware']['gpu']}", weight="bold")
    figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the saved JSON")
    parser.add_argument("--out", type=Path, help="the SVG file to draw")
    chosen = parser.parse_args()
    run = json.loads(chosen.run.read_text())
    print(table(run))
    if chosen.out:
        draw(run, chosen.out)


if __name__ == "__main__":
    main()
