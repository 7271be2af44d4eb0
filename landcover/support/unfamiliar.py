"""What the console and the reports say of a map's unfamiliar ground. This module imports nothing."""


def describe_unfamiliar(share: float) -> str:
    advice = " The map is a guess there, and `landcover suggest` finds places to label." if share >= 0.02 else ""
    return f"{share:.1%} of the map is unlike any ground that the model's labels showed it.{advice}"
