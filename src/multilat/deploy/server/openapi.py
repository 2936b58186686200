"""The OpenAPI document, with this model's own columns and labels."""

from typing import Any

from multilat.deploy.server.limits import SCORES_PER_ROW
from multilat.deploy.server.notation import Notation
from multilat.deploy.server.schema import Schema
from multilat.features.kinds import UNUSED

_Json = dict[str, Any]
_STRING = {"type": "string"}
_TOP = {
    "type": "integer",
    "minimum": 0,
    "default": SCORES_PER_ROW,
    "description": "How many of the best scores each row gets.",
}
_ERROR = {
    "type": "object",
    "required": ["detail", "model"],
    "properties": {
        "detail": _STRING,
        "field": {"type": ["string", "null"]},
        "row": {"type": ["integer", "null"]},
        "model": _STRING,
    },
}
_FAULTS = {
    "408": "The body came too slowly.",
    "413": "Too many bytes, rows, scores or pixels.",
    "415": "Another content type is needed.",
    "422": "The request cannot be read. `row` and `field` say where.",
    "503": "Overloaded. Try again after Retry-After seconds.",
}


def openapi(schema: Schema, facts: _Json, has_key: bool) -> _Json:
    """`facts` are those of /model."""
    barred = {"401": "The API key is missing or wrong."} if has_key else {"403": "Not local."}
    faults = {code: _json(text, _named("Error")) for code, text in (barred | _FAULTS).items()}
    predict = {
        "operationId": "predict",
        "summary": "Label rows",
        "requestBody": {"required": True, "content": _request(schema, facts["limits"]["max_rows"])},
        "responses": {"200": _json("One prediction for each row.", _named("Reply")), **faults},
    }
    document: _Json = {
        "openapi": "3.1.0",
        "info": {"title": "multilat", "version": facts["model"]},
        "servers": [{"url": "."}],  # beside this document, wherever the app is mounted
        "paths": {
            "/predict": {"post": predict},
            "/model": {"get": _getter("model", "The model's labels, columns and limits")},
            "/health": {"get": _getter("health", "Whether the server is up") | {"security": []}},
            "/metrics": {"get": _getter("metrics", "Figures for Prometheus", "text/plain")},
        },
        "components": {
            "schemas": {"Row": _row(schema), "Reply": _reply(schema, facts), "Error": _ERROR}
        },
    }
    if has_key:
        document["security"] = [{"bearer": []}, {"header": []}]
        document["components"]["securitySchemes"] = {
            "bearer": {"type": "http", "scheme": "bearer"},
            "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
        }
    return document


def _request(schema: Schema, max_rows: int) -> _Json:
    fields = {"rows": _array(_named("Row")) | {"maxItems": max_rows}, "top": _TOP}
    if not schema.images:
        return {"application/json": {"schema": _object(fields, ["rows"])}}
    file = _STRING | {"contentMediaType": "application/octet-stream", "format": "binary"}
    images = {schema.names[place]: _array(file) for place in schema.images}
    form = _object(images | fields, [*images, *["rows"] * bool(schema.needed)])
    encoding = {"rows": {"contentType": "application/json"}}
    return {"multipart/form-data": {"schema": form, "encoding": encoding}}


def _row(schema: Schema) -> _Json:
    cells = [_cell(notation, schema.allows_missing) for notation in schema.notations]
    array: _Json = {"type": "array", "minItems": schema.width, "maxItems": schema.width}
    if not schema.names:
        entries = {
            "type": "object",
            "description": f"Only the non-zero values, under positions from {schema.first_index}.",
            "propertyNames": {"pattern": "^[0-9]+$"},
            "additionalProperties": cells[0],
        }
        return {"anyOf": [array | {"items": cells[0]}, entries]}
    columns = enumerate(zip(schema.names, cells, strict=True))
    fields = {name: cell for place, (name, cell) in columns if place not in schema.images}
    forms = [_object(fields, [] if schema.is_sparse else list(map(schema.name, schema.needed)))]
    if schema.text_place is not None:
        forms.append(_STRING)
    if not schema.images:
        forms.append(array | {"description": "The values, in the order of the columns."})
    return {"anyOf": forms}


def _cell(notation: Notation, allows_missing: bool) -> _Json:
    if notation.kind in UNUSED:
        use = "Returned in `ids`." if notation.kind == "id" else "Not used."
        return {"type": ["string", "number", "null"], "description": use}
    own = ["boolean" if "boolean" in (notation.type, notation.kind) else "number"]
    types = [*own * notation.is_numeric, "string"]
    types += ["null"] * (allows_missing or notation.is_verbal)
    return {"type": types, "description": f"Of kind {notation.kind}: {notation.wanted}."}


def _reply(schema: Schema, facts: _Json) -> _Json:
    fields = {
        "labels": _array(_STRING | {"enum": facts["labels"]}),
        "scores": {
            "type": "object",
            "description": "Probabilities by label, best first.",
            "additionalProperties": {"type": "number", "minimum": 0, "maximum": 1},
        },
    }
    if schema.ids:
        fields["ids"] = {"type": "object"}
    predictions = _array(_object(fields, list(fields)))
    return _object({"predictions": predictions, "model": _STRING}, ["predictions", "model"])


def _getter(name: str, summary: str, media: str = "application/json") -> _Json:
    reply = {"description": f"{summary}.", "content": {media: {}}}
    return {"operationId": name, "summary": summary, "responses": {"200": reply}}


def _json(description: str, schema: _Json) -> _Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _named(name: str) -> _Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _array(items: _Json) -> _Json:
    return {"type": "array", "items": items}


def _object(fields: _Json, required: list[str]) -> _Json:
    return {"type": "object", "properties": fields, "required": required}
