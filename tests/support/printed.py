"""Read what a runner printed, with no runner at hand."""

from tests.support.reports import Checkout, Ran, read_or_unknown

CUT_SHORT = "[earlier output may be missing]\n"


def read_printed(folder, output):
    request = Checkout(folder).request()
    request.log.write_bytes(output.encode())
    return Ran(0, output, read_or_unknown(request))


def with_program(folder, name, script):
    """Make a checkout in which a script stands for the program."""
    checkout = Checkout(folder, {f"bin/{name}": f"#!/bin/sh\n{script}\n"})
    (checkout.root / "bin" / name).chmod(0o755)
    checkout.env["PATH"] = f"{checkout.root / 'bin'}:{checkout.env['PATH']}"
    return checkout
