"""A score with its confidence interval."""

import msgspec


class Estimate(msgspec.Struct, frozen=True):
    """A value with the bounds of its 95% interval."""

    value: float
    low: float
    high: float
