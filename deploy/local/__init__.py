"""The compose file's cluster as local processes, for `make cluster`, tests and benchmarks."""
