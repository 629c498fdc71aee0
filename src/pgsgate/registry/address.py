"""The registry that the user has named. A command asks before it imports anything slow."""

import os

SQLITE = "sqlite:///"


def registry_address(given: str | None) -> str:
    """Empty for the project's own."""
    named = given or os.environ.get("PGSGATE_REGISTRY") or os.environ.get("MLFLOW_TRACKING_URI")
    return (named or "").strip()


def is_embedded(address: str) -> bool:
    return not address or address.startswith(SQLITE)
