"""`make bench`: every figure of docs/performance.md beside its baseline."""

from benchmarks import commands, fleet, growth, overhead, spend

for benchmark in (overhead, growth, spend, fleet, commands):
    benchmark.main()
