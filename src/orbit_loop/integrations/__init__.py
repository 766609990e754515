"""Other systems: telemetry, notifications and GitHub."""
