"""What a run with nobody watching needs from the system: signals that end it in order, and no idle sleep."""

import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_KEEP_AWAKE = (
    ["caffeinate", "-i"],
    ["systemd-inhibit", "--what=idle:sleep", "--who=orbit", "--no-ask-password"],
)


@contextmanager
def catching_signals(on_signal: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in _stop_signals():
            earlier = signal.signal(number, lambda caught, _: on_signal(caught))
            stack.callback(signal.signal, number, earlier)
        yield


def _stop_signals() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []  # Python lets no other thread set a handler
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # under nohup
        return [signal.SIGINT, signal.SIGTERM]
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@contextmanager
def staying_awake() -> Iterator[None]:
    """Hold off idle sleep where the system allows it. `cat` ends with Orbit, however Orbit ends."""
    with ExitStack() as stack:
        for argv in _KEEP_AWAKE:
            if not shutil.which(argv[0]):
                continue
            with suppress(OSError):
                process = subprocess.Popen(
                    [*argv, "cat"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                stack.enter_context(process)
        yield
