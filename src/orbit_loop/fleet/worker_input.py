"""What a worker tells the process that it starts for a loop."""

from msgspec import Struct, field

from orbit_loop.fleet.shared_log import Ticket


class Ceiling(Struct):
    """The most that a worker lets a loop ask for."""

    autonomy: str
    writable: list[str]


class WorkerInput(Struct):
    ticket: Ticket
    ceiling: Ceiling
    messages: list[str] = field(name="mail")  # the user's events so far, as JSON
