import subprocess
import textwrap

import pytest

from orbit_loop.gate.work import Work
from orbit_loop.workspace.repository import Repository


@pytest.fixture(scope="session")
def work_of(tmp_path_factory):
    """Make the work that turns the files `before` into `before | after`, where None removes a file."""
    folder = tmp_path_factory.mktemp("works")
    subprocess.run(["git", "init", "-q", folder], check=True)
    repository = Repository(folder)

    def commit(branch, files):
        stream = f"commit refs/heads/{branch}\ncommitter A <a@example.com> 0 +0000\ndata 0\n"
        for path, text in files.items():
            if text is not None:
                content = textwrap.dedent(text) if text.startswith("\n") else text
                stream += f"M 100644 inline {path}\ndata {len(content.encode())}\n{content}\n"
        return f"{stream}\nget-mark :1\n".replace("\ncommitter", "\nmark :1\ncommitter", 1)

    def make(before, after):
        stream = commit("before", before) + commit("after", before | after)
        command = ["git", "fast-import", "--quiet", "--force"]
        output = subprocess.run(command, cwd=folder, input=stream.encode(), check=True, capture_output=True)
        return Work(repository, *output.stdout.decode().split())

    return make
