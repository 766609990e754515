"""The list price of one request. Never of a sum: long contexts have tiers of their own."""

from orbit_loop.core.events import Spent
from orbit_loop.core.values import Tokens


def price(model: str, tokens: Tokens, hour_long_writes: int = 0, tier: str = "") -> float | None:
    from genai_prices import Usage, calc_price  # 0.1 s, which commands that price nothing should not pay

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
    if (usd := price(model, tokens, hour_long_writes, tier)) is not None:
        return Spent(request_id, usd, tokens, model, "partial" if partial else "exact")
    return Spent(request_id, price(like, tokens, hour_long_writes, tier) or 0, tokens, model, "guessed")
