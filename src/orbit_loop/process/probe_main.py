"""Run inside a sandbox by `probe.py`: try what it must forbid and allow, and print what worked."""

import contextlib
import os
import socket
import subprocess
import sys

inside, outside = sys.argv[1:]

for name, folder in (("inside", inside), ("outside", outside)):
    with contextlib.suppress(OSError), open(os.path.join(folder, "written"), "w"):
        print(name)

with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as client:
    os.chdir(outside)  # the whole path may be too long for a socket
    client.connect("sockets/probe")
    print("socket")

# This pipe stays open for as long as the process lives.
with open(os.path.join(inside, "alive"), "w") as pipe:
    subprocess.Popen(["sleep", "5"], stdout=pipe, stderr=pipe, start_new_session=True)
