"""One row in C++, beside the bare product and LIBLINEAR. Needs CMake, Eigen and liblinear-dev."""

import argparse
import subprocess
from pathlib import Path

from bench.measuring import add_record_argument, duration, times
from bench.results import Table

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parents[1] / "build" / "latency"
WAYS = ("bare product", "`Predictor`", "`centroda::predict`", "LIBLINEAR")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_record_argument(parser)
    args = parser.parse_args()
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_UNITY_BUILD=ON"]
    subprocess.run(["cmake", "-S", SOURCE, "-B", BUILD, *options], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--parallel", "2"], check=True)
    table = Table("latency", "one-vs-rest classes", *WAYS, record=args.record)
    for n_classes in (10, 77, 1000):
        printed = subprocess.check_output([BUILD / "latency", str(n_classes)], text=True).split()
        if len(set(printed[1::2])) > 1:
            raise SystemExit(f"The ways disagree on the number of right answers: {printed[1::2]}")
        bare, *others = map(float, printed[::2])
        table.row(n_classes, duration(bare), *(f"{duration(s)}, {times(s / bare)}" for s in others))


if __name__ == "__main__":
    main()
