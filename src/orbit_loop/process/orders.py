"""The orders that Orbit sends to its guardian, one byte each. Both processes import this module."""

RUN = b"R"  # followed by a job, and sent with its pipes
BEAT = b"B"  # Orbit has read all output so far, and no limit is reached
TERMINATE = b"T"
KILL = b"K"

BEAT_SECONDS = 0.1
SILENCE_SECONDS = 0.5  # after this long without a beat, the guardian pauses the children
