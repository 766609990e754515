"""Structured answers: the JSON schema that a model is sent, and the parsing of its reply."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

Answer = TypeVar("Answer")


def schema_of(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """Return a schema with no references, which not every engine follows."""
    [root], definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"]]
        if "enum" in node:
            return {"type": "string", "enum": node["enum"]}
        if "items" in node:
            return {"type": "array", "items": inline(node["items"])}
        if "properties" not in node:
            return node
        properties = {name: inline(value) for name, value in node["properties"].items()}
        return {
            "type": "object",
            "properties": properties,
            "required": node["required"],
            "additionalProperties": False,
        }

    return inline(root)


def all_required(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return the schema with no optional keys, for a service that refuses them."""
    strict = dict(schema)
    if "items" in schema:
        strict["items"] = all_required(schema["items"])
    if "properties" in schema:
        strict["properties"] = {name: all_required(each) for name, each in schema["properties"].items()}
        strict["required"] = list(schema["properties"])
    return strict


def read_answer(message: str, shape: type[Answer]) -> Answer | None:
    """Return the JSON object that ends a message, or None if there is none of this shape."""
    text = message.strip().removesuffix("```")
    starts = [match.start() for match in re.finditer(r"(?m)^\s*\{", text)]
    for start in reversed(starts[-50:]):
        try:
            return msgspec.json.decode(text[start:], type=shape)
        except msgspec.DecodeError:
            continue
    return None
