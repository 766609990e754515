"""The built-in agent on a real library, against a server that models prefix caching."""

from itertools import pairwise

import pytest

from tests.support import releases
from tests.support.messages_api import StrictModel, blocks, tokens
from tests.support.model import Turn, says

pytestmark = pytest.mark.real

CHECK = "PYTHONPATH=src python -m pytest -q"
SOURCE = "src/cachetools"


def ten_iterations(new):
    for number in range(1, 11):
        yield Turn(tool=("search", {"pattern": "^class "}))
        yield Turn(tool=("read", {"path": f"{SOURCE}/__init__.py", "start": number * 50, "count": 200}))
        yield Turn(tool=("read", {"path": f"{SOURCE}/keys.py"}))
        yield Turn(
            shell=f"cp {new}/{SOURCE}/*.py {SOURCE}/"
            if number == 10
            else f"echo '# {number}' >> {SOURCE}/keys.py"
        )
        yield Turn(shell=CHECK)
        yield says("DONE" if number == 10 else "CONTINUE", f"Step {number}")


def test_over_ten_iterations_each_request_reads_all_that_it_shares_with_the_one_before(empty):
    new = releases.sdist("cachetools", "5.5.0")
    releases.copy(releases.sdist("cachetools", "5.2.0"), empty.root)
    releases.copy(new / "tests", empty.root / "tests")
    empty.commit()

    with StrictModel(ten_iterations(new)) as model:
        environment = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-anthropic-key"}
        result = empty.orbit(
            "run",
            "loop",
            "-g",
            "Catch up with 5.5",
            "-c",
            CHECK,
            "--engine",
            "api",
            "--json",
            env=environment,
        )

    assert (result["status"], result["iterations"], len(model.agent_requests)) == ("DONE", 10, 60), result
    for earlier, later in pairwise(model.agent_requests):
        before, now = blocks(earlier.body), blocks(later.body)
        shared = next(
            (n for n, (old, new) in enumerate(zip(before, now, strict=False)) if old[0] != new[0]),
            len(before),
        )
        assert later.usage["cache_read_input_tokens"] == tokens(now[:shared]) > 0
    read = sum(request.usage["cache_read_input_tokens"] for request in model.requests)
    rate = f"Cache hit rate: {read / sum(sum(request.usage.values()) for request in model.requests):.1%}"
    print(rate)
    assert rate in empty.loop_file("done.md")
