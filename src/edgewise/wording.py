"""Words that messages share."""


def count(n: int, noun: str) -> str:
    """`1 node`, `2,708 nodes` or `3 classes`."""
    return f"{n:,} {noun}" + ("" if n == 1 else "es" if noun.endswith("s") else "s")
