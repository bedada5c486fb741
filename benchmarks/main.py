"""Times Jostle beside its peers, and prints Markdown tables. On the CPU, everything is pinned to one core."""

import argparse
import os
from pathlib import Path

from timing import BIN, CORES, output_of

PARTS = ("headlines", "costs", "features", "growth")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--precisions", nargs="+", choices=("double", "single"), default=["double", "single"])
    parser.add_argument("--only", default="", help="the studies whose names contain this")
    parser.add_argument("--chart", type=Path, help="draw the headlines")
    arguments = parser.parse_args()
    # JAX reads these when it is imported, and sizes its thread pool by the affinity.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if arguments.backend == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
        os.sched_setaffinity(0, CORES[:1])
    import gpu_calls
    import headlines
    import matrix

    processor = [line for line in output_of("lscpu").splitlines() if line.startswith(("Model name", "CPU family"))]
    print(*processor, output_of(BIN / "jostle", "devices"), sep="\n")
    if "headlines" in arguments.parts:
        panels = {
            "The reference problem": headlines.reference_problem(arguments.backend),
            "The reference sweep": headlines.reference_sweep(arguments.backend),
        }
        if arguments.chart:
            import chart

            chart.draw(panels, arguments.chart)
    if "costs" in arguments.parts and arguments.backend == "cpu":
        headlines.cpu_costs()
    if "costs" in arguments.parts and arguments.backend == "cuda":
        gpu_calls.warm_calls()
        gpu_calls.fixed_costs()
    if "features" in arguments.parts:
        matrix.features(arguments.backend, arguments.only, arguments.precisions)
    if "growth" in arguments.parts:
        matrix.growth(arguments.backend, arguments.only)


if __name__ == "__main__":
    main()
