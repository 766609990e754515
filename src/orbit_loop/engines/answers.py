"""Structured answers: the JSON schema that a model is sent, and the parsing of its reply."""

import re
from typing import Any, TypeVar

import msgspec

Answer = TypeVar("Answer")


def schema_of(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """Return a schema with no references and no optional keys, which every engine accepts."""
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
        required = list(properties)
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    return inline(root)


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
