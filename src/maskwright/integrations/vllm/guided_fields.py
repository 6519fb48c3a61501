"""Moves the older `guided_*` fields of a request, which vLLM ignores, to `structured_outputs`."""

from __future__ import annotations

import json
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...errors import UsageError

_FIELDS = ("choice", "json", "regex", "grammar", "whitespace_pattern")


class GuidedFields:
    """ASGI middleware. It reads a body only when the app does, which is after authentication."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        if b"json" not in headers.get(b"content-type", b"json").lower():
            await self._app(scope, receive, send)
            return

        refusals: list[UsageError] = []

        async def receive_translated() -> Message:
            chunks = []
            while (message := await receive())["type"] == "http.request":
                chunks.append(message.get("body", b""))
                if not message.get("more_body"):
                    try:
                        return {**message, "body": _translate(b"".join(chunks))}
                    except UsageError as error:
                        # The app gives up on an empty body, and our answer replaces its own.
                        refusals.append(error)
                        return {**message, "body": b""}
            return message

        async def send_unless_refused(message: Message) -> None:
            if not refusals:
                await send(message)

        await self._app(scope, receive_translated, send_unless_refused)
        if refusals:
            error = {"message": str(refusals[0]), "type": "BadRequestError", "code": 400}
            await JSONResponse({"error": error}, 400)(scope, receive, send)


def _translate(body: bytes) -> bytes:
    # Parsing every body twice would slow those with images. A key may be spelled with escapes.
    if b"guided_" not in body and b"\\u00" not in body:
        return body
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        return body
    if not isinstance(request, dict):
        return body
    request.pop("guided_decoding_backend", None)
    for field in _FIELDS:
        if (value := request.pop(f"guided_{field}", None)) is not None:
            request["structured_outputs"] = _with_field(request, field, value)
    return json.dumps(request).encode()


def _with_field(request: dict[str, Any], field: str, value: Any) -> dict[str, Any]:
    given = request.get("structured_outputs") or {}
    if not isinstance(given, dict) or given.get(field) is not None:
        raise UsageError(f"guided_{field} conflicts with structured_outputs; send only one")
    return {**given, field: value}
