"""Post JSON to an endpoint that the user named."""

import os

import httpx2


class EndpointFailed(Exception):
    """It could not be reached, or it answered with an error."""


def post(url: str, body: str, *, api_key_env: str | None, timeout: float, max_bytes: int) -> bytes:
    """The start of the reply. No redirect is followed, so the key goes to that address alone."""
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get(api_key_env or "", "").strip():
        headers["Authorization"] = f"Bearer {key}"
    try:
        with httpx2.stream("POST", url, content=body, headers=headers, timeout=timeout) as response:
            if not response.is_success:
                raise EndpointFailed(f"HTTP Error {response.status_code}: {response.reason_phrase}")
            return next(response.iter_bytes(max_bytes), b"")
    except httpx2.HTTPError as error:
        # The library quotes a header that it refuses.
        raise EndpointFailed(str(error).replace(key, "[key]") if key else str(error)) from None
