"""The base of every result, stored document and settings file."""

import hashlib
import json
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

T = TypeVar("T")

# For tables and anything about individuals: Python callers get it, and JSON never does.
InMemory = Annotated[SkipJsonSchema[T], Field(exclude=True, repr=False)]


class Record(BaseModel):
    """Immutable, with no unknown keys. A number that could not be computed is None, never NaN."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    def content_digest(self) -> str:
        """Leaves None out, so a field added later that defaults to None breaks no signature."""
        return digest_of(self.model_dump(mode="json", exclude_none=True))


def digest_of(document: Any) -> str:
    """The SHA-256 of a JSON document, whatever the order of its keys."""
    text = json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()
