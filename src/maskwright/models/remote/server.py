"""HTTP to one server, through the `openai` package, with its faults turned into our errors."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from ...errors import ConstraintError, MaskwrightError, ServerError, UsageError, brief
from .protocol import CONSTRAINT_PARAMETER

# `openai` also sends keys, an organisation and custom headers that it finds in the environment.
# They are meant for OpenAI, so only these go out.
_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type"}
_CONNECT_SECONDS = 10.0
_BAD_REQUEST = (400, 413, 422)
_MOST_QUOTED = 1000


class Server:
    def __init__(self, url: str, api_key: str | None, timeout: float, max_retries: int) -> None:
        self.url = url
        self._timeout = timeout

        async def set_headers(request: Any) -> None:
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
            if api_key is not None:
                request.headers["authorization"] = f"Bearer {api_key}"

        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key="unused",
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=max_retries,
            http_client=openai.DefaultAsyncHttpxClient(
                event_hooks={"request": [set_headers]},
                # Either would take the prompt and the key to a host that the user did not name.
                follow_redirects=False,
                trust_env=not _is_loopback(url),
            ),
        )

    async def get(self, path: str) -> Any:
        with self._explaining():
            return await self._client.get(path, cast_to=object)

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        with self._explaining():
            return await self._client.post(path, body=body, cast_to=object)

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Any, None]:
        """Closing it closes the connection, which makes the server drop the request."""
        with self._explaining():
            chunks = await self._client.post(
                path,
                body={**body, "stream": True},
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
            async with chunks:
                async for chunk in chunks:
                    yield chunk

    async def close(self) -> None:
        await self._client.close()

    def strange(self, reply: object) -> ServerError:
        return ServerError(
            f"{self.url} answered {brief(reply)}, which is not OpenAI's format; check the address"
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise self._refusal(error) from error
        except openai.APITimeoutError as error:
            raise ServerError(
                f"{self.url} did not answer within {self._timeout:g} seconds; raise the timeout"
            ) from error
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or error.message
            raise ServerError(
                f"cannot reach {self.url}: {cause}; is the server running?"
            ) from error
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.strange(getattr(error, "doc", str(error))) from error
        except Exception as error:
            # In mid-stream, the errors of whichever HTTP library `openai` uses come through.
            raise ServerError(f"{self.url} failed in mid-reply: {error!r}") from error

    def _refusal(self, error: openai.APIStatusError) -> MaskwrightError:
        status = error.status_code
        said = error.body.get("message") if isinstance(error.body, dict) else None
        said = str(said or error.body or error.message)[:_MOST_QUOTED]
        if status not in _BAD_REQUEST:
            advice = {
                401: "give the server's API key",
                404: "check the model's name, and that the address ends in /v1",
            }.get(status, "see the server's log")
            if error.response.is_redirect:
                advice = "redirects are not followed, so give the final address"
            return ServerError(f"{self.url} answered {status}: {said}; {advice}", status)
        if error.param == CONSTRAINT_PARAMETER:
            return ConstraintError(said.removesuffix(f" (parameter={error.param})"), self.url)
        if "grammar" in said.lower():
            advice = "only `maskwright serve`, of this release or a later one, takes the constraint"
            return ConstraintError(f"{advice}; this server said: {said}", self.url)
        return UsageError(f"{self.url} refused the request: {said}")


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
