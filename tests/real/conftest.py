from contextlib import ExitStack

import pytest

from tests.support import clis
from tests.support.model import Model


@pytest.fixture(params=["claude", "codex"])
def engine(request):
    return request.param


@pytest.fixture
def serve(empty):
    """Start a scripted model, and point the given CLIs at it."""
    with ExitStack() as stack:

        def start(engines, *turns, **options):
            model = stack.enter_context(Model(turns, **options))
            clis.connect(empty, model, *engines.split())
            return model

        yield start
