"""The base of every value that is stored or returned."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Schemas are built on first use, which keeps them off the path to the first request.
    model_config = ConfigDict(frozen=True, defer_build=True)
