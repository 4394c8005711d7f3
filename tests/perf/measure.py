"""The figures of docs/performance.md. Run it on an idle machine, with `nox -s perf`."""

import io
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

import monobench
from monobench.process import Child

HERE = Path(__file__).parent
PAPER = HERE.parent.parent / "examples" / "paper"


def timed(*arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def run_quietly(benchmark, out):
    start = time.perf_counter()
    frame = monobench.run(benchmark, out=out, progress=False)
    return time.perf_counter() - start, frame


def step(scratch):
    with closing(Child("steps:Table")) as child:
        print(*child.call("lines"), sep="\n")


def whole(scratch):
    command, _ = timed("-m", "monobench", "run", PAPER / "compas.toml", "--out", scratch / "cli")
    call, ours = run_quietly(PAPER / "compas.toml", scratch / "python")
    plain, output = timed(HERE / "baseline.py")
    print(f"plain script {plain:.1f} s")
    print(f"monobench run {command:.1f} s = {plain / command:.1f}x")
    print(f"monobench.run {call:.1f} s = {plain / call:.1f}x")
    theirs = pd.read_json(io.StringIO(output))
    both = pd.concat({"plain": theirs, "monobench": ours[theirs.columns]}, names=["side", None])
    print(both.groupby(["method", "side"]).mean().round(4))


def rows(scratch):
    seconds = {}
    for n_train in (20_000, 200_000):
        sizes = {"n_train": n_train, "n_validation": n_train // 4, "n_test": n_train // 4}
        benchmark = {
            "seeds": 4,
            "budget": {"steps": 2000, "trials": 0},
            "datasets": {"synthetic": {"n_features": 50, "n_monotone": 10, **sizes}},
            "methods": {"mixup": {"sampler": "mixup"}},
        }
        total, frame = run_quietly(benchmark, scratch / str(n_train))
        seconds[n_train] = frame.seconds.mean()
        print(f"{n_train} rows: training {seconds[n_train]:.2f} s a run, {total:.1f} s in all")
    print(f"ten times the rows: {seconds[200_000] / seconds[20_000]:.2f}x the training time")


def runs(scratch):
    for count in (500, 5000):
        benchmark = {
            "seeds": count,
            "budget": {"steps": 1, "trials": 0},
            "datasets": {"auto-mpg": {}},
            "methods": {"mlp": {"architecture": {"name": "mlp", "hidden": 5, "depth": 1}}},
        }
        first, again = (run_quietly(benchmark, scratch / str(count))[0] for _ in range(2))
        with closing(sqlite3.connect(scratch / str(count) / "mlflow.db")) as database:
            (logged,) = database.execute("select count(*) from runs").fetchone()
        print(
            f"{count} runs: {1000 * first / count:.1f} ms a run, resume {again:.1f} s, "
            f"{logged} in MLflow"
        )


if __name__ == "__main__":
    for part in (step, whole, rows, runs):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"\n## {part.__name__}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
