"""Times Weir beside its peers. docs/benchmarks.md has the method."""
