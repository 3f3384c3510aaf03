"""Rounding on pages and in their CSV files: three decimals for scores, and one for other floats."""

from decimal import Decimal

SCORE_DECIMALS, AMOUNT_DECIMALS = 3, 1


def round_float(value: object, decimals: int) -> object:
    """Round `value` to `decimals` if it is a float, and return it unchanged otherwise."""
    return Decimal(f"{value:z.{decimals}f}") if isinstance(value, float) else value


def format_number(number: float | None, decimals: int = SCORE_DECIMALS) -> str:
    return "unknown" if number is None else f"{round_float(number, decimals):,}"
