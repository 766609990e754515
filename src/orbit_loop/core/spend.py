"""The meter: what has been spent, and how fast."""

from msgspec import Struct

from orbit_loop.core.events import Spent
from orbit_loop.core.values import Role, Tokens

BURN_WINDOW = 300
BURN_FLOOR_USD = 1.0
BURN_FACTOR = 3
_SAMPLE_EVERY = 10


class Spend(Struct):
    usd: float = 0
    tokens: Tokens = Tokens()
    calls: int = 0
    complete: bool = True
    key: str = ""  # the step that `requests` belong to
    requests: dict[str, Spent] = {}
    critic_usd: float = 0  # of the latest review
    others_usd: float = 0  # of the other loops under a shared cap
    next_request: dict[Role, float] = {}  # the cost of one that an engine held back, as it could pass a cap
    # The rate is taken over time inside model calls, or a slow check would make normal work look fast.
    paid_seconds: float = 0
    paid_usd: float = 0
    samples: list[tuple[float, float]] = []

    def is_news(self, spent: Spent) -> bool:
        """False for a request that is already counted in full, as when a transcript is read again."""
        known = self.requests.get(spent.request)
        settles = known is not None and known.certainty == "partial" and spent.certainty != "partial"
        return known is None or settles or spent.usd > known.usd

    def add(self, spent: Spent) -> float:
        """Count a request, and return what it added. Spend never falls."""
        if not self.is_news(spent):
            return 0
        known = self.requests.get(spent.request) or Spent("", 0, calls=0)
        added = max(spent.usd - known.usd, 0)
        self.requests[spent.request] = spent
        self.usd = round(self.usd + added, 9)
        self.tokens = self.tokens.plus(spent.tokens).plus(known.tokens, times=-1)
        self.calls += spent.calls - known.calls
        self.complete &= spent.certainty != "guessed"
        return added

    def sample(self, added: float) -> None:
        self.paid_usd += added
        if len(self.samples) > 1 and self.samples[-1][0] - self.samples[-2][0] < _SAMPLE_EVERY:
            self.samples.pop()
        self.samples.append((self.paid_seconds, self.paid_usd))
        while len(self.samples) > 1 and self.samples[1][0] <= self.paid_seconds - BURN_WINDOW:
            del self.samples[0]

    def recalibrate(self) -> None:
        self.paid_seconds = 0
        self.paid_usd = 0
        self.samples = []

    def burst(self) -> float | None:
        """What the last five minutes cost, if that is far above the earlier rate."""
        if len(self.samples) < 2:
            return None
        (t0, usd0), (t1, usd1) = self.samples[:2]
        start = self.samples[-1][0] - BURN_WINDOW
        if start < max(BURN_WINDOW, t0):
            return None
        # Spread each amount over the time since the one before: some engines report in lumps.
        earlier = usd0 + (usd1 - usd0) * (start - t0) / (t1 - t0)
        recent = self.paid_usd - earlier
        is_burst = recent > BURN_FLOOR_USD and recent / BURN_WINDOW > BURN_FACTOR * earlier / start
        if is_burst:
            return recent
        return None
