"""JSON Schemas from type hints. Arguments arrive as plain JSON values, so only their types are allowed."""

from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

Schema = dict[str, Any]
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def of_fields(hints: dict[str, Any], required: list[str]) -> Schema:
    properties = {name: of_type(hint) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def of_type(hint: Any) -> Schema:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        notes = [note for note in inner[1:] if isinstance(note, str)]
        return of_type(inner[0]) | ({"description": " ".join(notes)} if notes else {})
    if origin in (Required, NotRequired):
        return of_type(inner[0])
    if origin in (Union, UnionType):
        return {"anyOf": [of_type(choice) for choice in inner]}
    if origin is Literal:
        return {"enum": list(inner)}
    if origin is list:
        return {"type": "array", "items": of_type(inner[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": of_type(inner[1])}
    if is_typeddict(hint):
        return of_fields(get_type_hints(hint, include_extras=True), sorted(hint.__required_keys__))
    if hint is Any:
        return {}
    if hint in SCALARS:
        return {"type": SCALARS[hint]}
    raise TypeError(
        f"{hint} cannot be a parameter: use str, int, float, bool, Literal, list[T], dict[str, T] or a TypedDict"
    )
