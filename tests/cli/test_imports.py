"""What Orbit imports, which decides how fast it starts."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("orbit_loop", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    TopologicalSorter(imports).prepare()  # raises CycleError, which names the modules


def test_the_help_lists_the_commands_without_importing_them():
    modules = modules_after("from orbit_loop.cli.main import orbit; orbit(['--help'], standalone_mode=False)")

    assert {name for name in modules if name.startswith("orbit_loop.cli.")} == {"orbit_loop.cli.main"}


@pytest.mark.parametrize("command", ["status", "list"])
def test_the_quick_commands_import_nothing_slow(command):
    modules = modules_after(f"import orbit_loop.cli.{command}")

    assert not modules & {"asyncio", "markdown_it", "rich", "orbit_loop.runner", "orbit_loop.config"}
