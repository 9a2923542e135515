"""Cases derived from a spec, for the generated files, the gate and the benchmarks."""
