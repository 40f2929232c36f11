"""The benchmarks. Run one from the repository's root, as in `python -m bench.cda.accuracy`."""
