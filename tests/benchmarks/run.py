"""Run the benchmarks, each in a process of its own: `python tests/benchmarks/run.py [AREA...]`."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    scripts = {path.stem.removeprefix("bench_"): path for path in sorted(HERE.glob("bench_*.py"))}
    areas = sys.argv[1:] or list(scripts)
    if unknown := set(areas) - set(scripts):
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(scripts)}.")
    environment = os.environ | {"PYTHONPATH": str(HERE.parent)}
    failed = []
    for area in areas:
        print(f"\n## {area}\n", flush=True)
        if subprocess.run([sys.executable, scripts[area]], env=environment).returncode:
            failed.append(area)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
