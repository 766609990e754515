"""How the gate judges real work, and work that changes nothing: published releases, replayed by an agent.

Run `python -m benchmarks.replay --help`. The method and the results are in docs/gate-replay.md.
"""
