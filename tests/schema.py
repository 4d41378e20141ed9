"""Holds everything that crosses the test harness to proto/wire/schema/openrpc.json.

The published schema allows unknown keys, as readers must. Here they are errors, so that a key
cannot be added without being described.
"""

import json
import re
from pathlib import Path

from jsonschema import Draft7Validator, RefResolver

# The values under these keys come from a fixed set, so each one is a case of its own.
CHOICES = {"type", "trigger", "end", "flags", "func", "source", "no_ustack", "run_mode", "state"}
HEX = re.compile("0x[0-9a-f]+")


def close_objects(schema):
    if isinstance(schema, dict) and schema.get("type") == "object" and "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return schema


DOCUMENT = json.loads((Path(__file__).parent.parent / "proto/wire/schema/openrpc.json").read_text(),
                      object_hook=close_objects)
RESOLVER = RefResolver.from_schema(DOCUMENT)
SCHEMAS = DOCUMENT["components"]["schemas"]
METHODS = {each["name"]: each for each in DOCUMENT["methods"] + DOCUMENT["x-notifications"]}
shapes_seen = set()


def check(value, schema):
    Draft7Validator(schema, resolver=RESOLVER).validate(value)


def shape(value, key=None):
    """Everything about VALUE that a record's schema can tell apart."""
    if isinstance(value, dict):
        return tuple((name, shape(member, name)) for name, member in value.items())
    if isinstance(value, list):
        return frozenset(shape(item, key) for item in value), key == "args" and len(value)
    if isinstance(value, str):
        return value if key in CHOICES else (str, bool(HEX.fullmatch(value)))
    return type(value), value is not None and value < 0


def check_record(record):
    """Validating is slow, so a record shaped like one that has passed, passes."""
    key = shape(record)
    if key not in shapes_seen:
        check(record, SCHEMAS[record["type"].capitalize() + "Record"])
        shapes_seen.add(key)


def check_params(message):
    described = [RESOLVER.resolve(each["$ref"])[1] if "$ref" in each else each
                 for each in METHODS[message["method"]]["params"]]
    check(message["params"], {
        "properties": {each["name"]: each["schema"] for each in described},
        "required": [each["name"] for each in described if each.get("required")],
        "additionalProperties": False,
    })


def check_notification(message):
    for record in message["params"].get("records", []):
        check_record(record)
    emptied = {"records": []} if "records" in message["params"] else {}
    check_params({**message, "params": message["params"] | emptied})


def check_exchange(request, reply):
    """A request that was refused may be as wrong as its test likes."""
    if "error" in reply:
        check(reply["error"], SCHEMAS["Error"])
    else:
        check_params(request)
        check(reply["result"], METHODS[request["method"]]["result"]["schema"])
