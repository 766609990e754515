"""The process of a child loop. `orchestration/child.py` starts it; it is not a command for people."""

import sys

from orbit_loop.cli.errors import report
from orbit_loop.cli.flags import Switches
from orbit_loop.cli.loops import select_loop
from orbit_loop.cli.main import EXIT_INTERRUPTED
from orbit_loop.cli.running import run_and_exit
from orbit_loop.orchestration.child import receive_orders


def main() -> None:
    try:
        orders = receive_orders()
        loop = select_loop(orders.goal_file)
        run_and_exit(loop, orders.overrides, Switches(pull_request=orders.pull_request), parent=orders.parent)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except Exception as error:
        sys.exit(report(error))


if __name__ == "__main__":
    main()
