"""What Orbit says to its guardian: one byte each."""

RUN = b"R"  # followed by a job, and sent with its pipes
BEAT = b"B"  # Orbit has read all output so far, and no limit is reached
TERMINATE = b"T"
KILL = b"K"

BEAT_SECONDS = 0.1
SILENCE_SECONDS = 0.5  # without a beat, after which the children are paused
