"""Time each scoreboard job's first call in a fresh process: with an empty cache, and then from the disk cache.

The clock runs from naming the operator to the end of its work on the GPU. It leaves out creating CuPy's context and
importing opspec with its compiler. Needs what `scoreboard.py` needs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import report
from jobs.batches import Job, select

CHILD = Path(__file__).parent / "jobs/first_call.py"
BATCH = 2  # the same kernels as for the whole batch, without the time to allocate and run it


def in_fresh_process(job: Job, cache: str) -> dict[str, Any]:
    request = {name: getattr(job, name) for name in ("operator", "arguments", "inputs", "steps")}
    request["shape"] = job.shape if job.steps else (BATCH, *job.shape[1:])
    environment = {**os.environ, "OPSPEC_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
    command = [sys.executable, CHILD, json.dumps(request)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def run_job(job: Job) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as cache:
        empty, cached = in_fresh_process(job, cache), in_fresh_process(job, cache)
    if not empty["compiles"] or cached["compiles"]:
        raise SystemExit(f"{job.title}: only the first process should have compiled")
    return {"title": job.title, "empty": empty, "cached": cached}


def worst(rows: list[dict[str, Any]], cache: str) -> str:
    slowest = max(rows, key=lambda row: row[cache]["seconds"])
    return f"{slowest[cache]['seconds'] * 1000:.0f} ({slowest['title']})"


def table(rows: list[dict[str, Any]]) -> str:
    lines = [[row["title"], *(f"{row[cache]['seconds'] * 1000:.0f}" for cache in ("empty", "cached"))] for row in rows]
    groups = {"**Worst pointwise**": [row for row in rows if row["empty"]["is_pointwise"]], "**Worst of all**": rows}
    lines += [[title, worst(group, "empty"), worst(group, "cached")] for title, group in groups.items() if group]
    return report.markdown(["First call", "Empty cache, ms", "Disk cache, ms"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="time only these, such as resize or crops")
    parser.add_argument("--processes", type=int, default=1, help="how many run at once; they may slow each other")
    parser.add_argument("--out", type=Path, help="save the run as JSON")
    chosen = parser.parse_args()
    with ThreadPoolExecutor(chosen.processes) as pool:
        rows = list(pool.map(run_job, select(chosen.operators)))
    hardware = report.hardware()
    importing = statistics.median(row["cached"]["import_seconds"] for row in rows)
    print(f"{hardware['gpu']}, {hardware['cpu']}. Not counted: CuPy's context, and {importing:.2f} s of imports.\n")
    print(table(rows))
    report.save(chosen.out, {"hardware": hardware, "processes": chosen.processes, "jobs": rows})


if __name__ == "__main__":
    main()
