class Refusal(Exception):
    """An expected failure, with its cause and what the user can do about it."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}".rstrip())
        self.cause = cause
        self.fix = fix
