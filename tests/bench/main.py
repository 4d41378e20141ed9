"""Runs the named benchmarks, or all, each in an empty folder, and prints a table for each."""

import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

here = Path(__file__).parent
known = sorted(path.stem.removeprefix("bench_") for path in here.glob("bench_*.py"))
for name in set(sys.argv[1:]) - set(known):
    sys.exit(f"there is no benchmark {name}; choose from {', '.join(known)}")
for name in sys.argv[1:] or known:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        benchmark = importlib.import_module(f"bench_{name}")
        rows = benchmark.run()
    peer = getattr(benchmark, "PEER", "perf")
    print(f"\n### {name}\n\n| Measure | kperfd | {peer} | Result |\n|---|---|---|---|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
