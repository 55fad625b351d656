"""Run all benchmarks, or the named ones: `python -m benchmarks [NAME...]`."""

import importlib
import os
import platform
import sys

BENCHMARK_NAMES = ("playouts", "pictures", "leaderboard", "taps", "page", "restart")


def main(names: list[str]) -> int:
    if unknown_names := [name for name in names if name not in BENCHMARK_NAMES]:
        print(
            f"No benchmark {unknown_names[0]!r}. Choose from: {', '.join(BENCHMARK_NAMES)}",
            file=sys.stderr,
        )
        return 2
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for name in names or BENCHMARK_NAMES:
        print(f"\n{name}", flush=True)
        for label, measurement in importlib.import_module(f"benchmarks.{name}").run():
            print(f"  {label}: {measurement}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
