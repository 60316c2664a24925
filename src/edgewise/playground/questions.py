"""The bodies of the page's requests."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Text = Annotated[str, Field(max_length=2000)]


class Data(BaseModel, extra="forbid"):
    source: Text
    target: Text | None = None


class Change(Data):
    percent: int = Field(0, ge=-100, le=100)
    seed: int = Field(0, ge=0, lt=2**32)


class Start(Data):
    percent: int = Field(0, ge=-100, le=100)
    settings: dict[Text, Any] = {}
    slow: bool = False


class Search(Data):
    id: Text


class Node(Change):
    row: int
    run: int | None = None
    view: Literal["neighbors", "attention", "explanation"] = "neighbors"


class Original(Data):
    """A graph of a collection, or a molecule to put in its place."""

    row: int
    smiles: Text | None = None


class Edited(Original):
    nodes: list[tuple[int | None, Text]]
    edges: list[tuple[int, int, int]]
    run: int | None = None
