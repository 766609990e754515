import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.project import DONE

pytestmark = pytest.mark.slow

FINISH = f"touch done.txt; {DONE}"


@pytest.fixture
def inbox():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.url = [], f"json://127.0.0.1:{server.server_port}/private-token"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_limit_a_block_and_done_are_each_told_once_and_the_url_is_stored_nowhere(project, inbox):
    project.run(
        "touch one",
        "echo 'ORBIT_BLOCKED: which one?'",
        FINISH,
        flags=["--notify", inbox.url, "--max-iterations", "1"],
    )
    for _ in range(3):
        project.resume("--notify", inbox.url, "--max-iterations", "9")

    titles = [message["title"] for message in inbox.messages]
    assert titles == ["loop: STOPPED (MAX_ITERATIONS)", "loop: BLOCKED (AGENT_BLOCKED)", "loop: DONE"]
    assert (
        "which one?" in inbox.messages[1]["message"]
        and "Next: orbit merge loop" in inbox.messages[2]["message"]
    )
    assert not any(
        b"private-token" in path.read_bytes() for path in project.folder.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("endpoint", ["refuses", "never answers"])
def test_a_dead_endpoint_does_not_harm_the_run(project, inbox, endpoint):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        endpoint == "never answers" and dead.listen()

        result = project.run(FINISH, flags=["--notify", f"json://127.0.0.1:{dead.getsockname()[1]}"])

    assert (result.code, "could not be sent" in result.err) == (0, True)
    project.resume("--notify", inbox.url)
    assert len(inbox.messages) == 1


def test_a_bad_url_is_refused_before_any_spend(project):
    result = project.run(FINISH, flags=["--notify", "nonsense-token"])

    assert (result.code, project.calls, "nonsense-token" in result.err) == (2, [], False)


def test_a_secret_that_the_agent_repeats_is_masked(project, inbox):
    ask = 'echo "ORBIT_BLOCKED: $DATABASE_URL refuses me"'

    project.run(ask, flags=["--notify", inbox.url], env={"DATABASE_URL": "postgres://app:open-sesame@db/app"})

    assert "postgres://app:[secret]@db/app refuses me" in inbox.messages[0]["message"]
