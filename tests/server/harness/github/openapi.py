"""Reduces GitHub's OpenAPI document, on standard input, to each operation's query parameters and body."""

import json
import sys

DOCUMENT = json.load(sys.stdin)


def expand(node):
    """Follows references, and forbids fields that an object does not list, so that a misspelt one is caught."""
    if isinstance(node, list):
        return [expand(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return expand(DOCUMENT["components"][kind][name])
    is_listed = node.get("type") == "object" and "properties" in node
    return ({"additionalProperties": False} if is_listed else {}) | {key: expand(node[key]) for key in node}


def reduce(operation):
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    parameters = expand(operation.get("parameters", []))
    return {"query": [item["name"] for item in parameters if item["in"] == "query"], "body": expand(body)}


operations = {
    f"{method.upper()} {path}": reduce(operation)
    for path, methods in DOCUMENT["paths"].items()
    if path.startswith(("/app", "/repos", "/user"))
    for method, operation in methods.items()
}
json.dump(operations, sys.stdout)
