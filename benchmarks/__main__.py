"""`make bench`: every figure of docs/performance.md beside its baseline."""

from benchmarks import commands, fleet, growth, many_tests, overhead, spend

for benchmark in (overhead, growth, many_tests, spend, fleet, commands):
    benchmark.main()
