"""The list price of one request. Requests are priced one by one, since long contexts cost more per token."""

from orbit_loop.core.events import Spent
from orbit_loop.core.values import Tokens


def price(model: str, tokens: Tokens, hour_long_writes: int = 0, tier: str = "") -> float | None:
    # This import is slow, and `orbit run` would pay for it before it starts the guardian.
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.prompt,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=hour_long_writes,
        output_tokens=tokens.output,
    )
    try:
        context = {"service_tier": tier} if tier else None
        return float(calc_price(usage, model_ref=model.partition("[")[0], price_context=context).total_price)
    except LookupError:
        return None


def priced(
    request_id: str,
    model: str,
    tokens: Tokens,
    *,
    like: str,
    hour_long_writes: int = 0,
    tier: str = "",
    partial: bool = False,
) -> Spent:
    """A model with no known price is charged `like` another, so that a cap can still fire."""
    usd = price(model, tokens, hour_long_writes, tier)
    if usd is None:
        guess = price(like, tokens, hour_long_writes, tier) or 0
        return Spent(request_id, guess, tokens, model, "guessed")
    return Spent(request_id, usd, tokens, model, "partial" if partial else "exact")
