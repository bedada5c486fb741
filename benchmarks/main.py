"""Times Jostle beside its peers, and prints Markdown tables. On the CPU, everything is pinned to one core."""

import argparse
import os
from pathlib import Path

from timing import BIN, CORES, output_of

PARTS = ("headlines", "studies", "vectors", "costs", "features", "growth")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--precisions", nargs="+", choices=("double", "single"), default=["double", "single"])
    parser.add_argument("--only", default="", help="the studies whose names contain this")
    parser.add_argument("--chart", type=Path, help="draw the headlines")
    parser.add_argument("--avx2", action="store_true", help="hold Jostle and its peers to AVX2")
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ |= {"JOSTLE_CPU_TARGET": "AVX2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}
        os.environ |= {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    # JAX reads these when it is imported, and sizes its thread pool by the affinity.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if arguments.backend == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
        os.sched_setaffinity(0, CORES[:1])
    import gpu_calls
    import headlines
    import long_studies
    import matrix
    import user_studies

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
    if "studies" in arguments.parts and arguments.backend == "cpu":
        user_studies.beside_peers(arguments.only)
        user_studies.variations(arguments.only)
        user_studies.rare_exit()
    if "vectors" in arguments.parts:
        long_studies.run(arguments.backend, arguments.only)
    if "costs" in arguments.parts and arguments.backend == "cpu":
        headlines.cpu_costs()
    if "costs" in arguments.parts and arguments.backend == "cuda":
        gpu_calls.warm_calls()
        gpu_calls.escapes()
        gpu_calls.fixed_costs()
    if "features" in arguments.parts:
        matrix.features(arguments.backend, arguments.only, arguments.precisions)
    if "growth" in arguments.parts:
        matrix.growth(arguments.backend, arguments.only)


if __name__ == "__main__":
    main()
