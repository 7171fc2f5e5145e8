"""Send one request to one configured model. Only this module ever holds a key."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request  # below `Agent`, so no banner and no version check
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.settings import ModelSettings

from crucible.core.config import ModelSpec
from crucible.core.errors import ModelsStopped
from crucible.llm import failures
from crucible.llm.budget import Tokens

_OLLAMA = "http://localhost:11434/v1"
_FLAWS = {"length": failures.CUT_OFF, "content_filter": "it refused"}
_OPTIONAL = {"schema": ("json_schema", "response_format"), "older cap": ("'max_tokens'",)}
"""Parts of a request that some servers reject, by the words with which they do."""


class ModelReply(NamedTuple):
    text: str
    flaw: str | None = None
    tokens: Tokens = Tokens(0, 0)


Send = Callable[[str, str, dict[str, Any] | None, int], Awaitable[ModelReply]]
"""Takes the instructions, the prompt, a JSON schema if the reply is typed, and the cap."""


def _address_and_key(spec: ModelSpec) -> tuple[str | None, str]:
    provider = spec.name.partition(":")[0]
    # A provider's own key goes only to that provider, unless the user names it for another server.
    own = spec.base_url or (_OLLAMA if provider == "ollama" else None)
    variable = spec.api_key_env or (None if own else f"{provider.upper()}_API_KEY")
    address = own or os.environ.get(f"{provider.upper()}_BASE_URL")
    key = os.environ.get(variable or "", "").strip()
    if not key and (spec.api_key_env or not address):
        raise ModelsStopped(f"{spec.name} needs a key: set {variable}, or give a base_url.")
    return address, key


def _model(spec: ModelSpec, address: str | None, key: str) -> tuple[Any, Model]:
    provider, _, name = spec.name.partition(":")
    # Retries are the caller's, since each must be within the budget.
    options: dict[str, Any] = {"api_key": key or "none", "max_retries": 0}
    if provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        root = address and address.rstrip("/").removesuffix("/v1")
        theirs = AsyncAnthropic(base_url=root, **options)
        return theirs, AnthropicModel(name, provider=AnthropicProvider(anthropic_client=theirs))
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel

    kind: Any = infer_provider_class(provider)
    client = AsyncOpenAI(base_url=address or kind(api_key=key).base_url, **options)
    return client, OpenAIChatModel(name, provider=kind(openai_client=client))


@asynccontextmanager
async def connect(spec: ModelSpec, rejected: set[str]) -> AsyncIterator[Send]:
    """`rejected` holds the optional parts that this server has refused, and is added to."""
    address, key = _address_and_key(spec)
    who = f"{spec.name} at {address}" if address else spec.name
    try:
        client, model = _model(spec, address, key)
        takes_schemas = model.profile.get("supports_json_schema_output")
    except exceptions.UserError as error:
        raise ModelsStopped(f"{who} cannot be used: {error}") from None
    # Any server may stand behind OpenAI's protocol, and some read only the cap's older name.
    is_unknown = bool(address) and spec.name.startswith("openai:")
    offered = {"schema", "older cap"} if is_unknown else {"schema"} if takes_schemas else set()
    if spec.name.startswith("anthropic:"):
        offered.clear()

    def redact(text: str) -> str:
        return text.replace(key, "[key]") if len(key) > 7 else text

    def explain(error: exceptions.ModelAPIError, used: set[str]) -> ModelReply:
        status = getattr(error, "status_code", None)
        cause = redact(" ".join(str(getattr(error, "body", None) or error.message).split()))[:300]
        if not status:
            raise failures.unreachable(spec, who, cause)
        if status not in failures.ABOUT_THE_REQUEST or failures.is_about_the_account(status, cause):
            headers = getattr(getattr(error.__cause__, "response", None), "headers", {})
            raise failures.refused(spec, who, status, cause, headers)
        flaw = f"the server rejected the request ({cause})"
        if named := {part for part in used if any(word in cause for word in _OPTIONAL[part])}:
            rejected.update(named)
            raise failures.NoReply(f"{who}: {flaw}.", spec.retries + len(_OPTIONAL), 0)
        return ModelReply("", flaw)

    async def send(
        instructions: str, prompt: str, schema: dict[str, Any] | None, cap: int
    ) -> ModelReply:
        used = offered - rejected - (set() if schema else {"schema"})
        parts = [messages.SystemPromptPart(instructions), messages.UserPromptPart(prompt)]
        settings = ModelSettings(max_tokens=cap, timeout=2 * spec.timeout)
        if "older cap" in used:
            settings["extra_body"] = {"max_tokens": cap}
        parameters = ModelRequestParameters()
        if schema and "schema" in used:
            shape = OutputObjectDefinition(schema, name="reply")
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        try:
            async with asyncio.timeout(spec.timeout):
                response = await model_request(
                    model,
                    [messages.ModelRequest(parts)],  # type: ignore[arg-type]
                    model_settings=settings,
                    model_request_parameters=parameters,
                )
        except TimeoutError:
            raise failures.timed_out(spec, who) from None
        except exceptions.UnexpectedModelBehavior as error:
            return ModelReply("", redact(f"its reply could not be read ({error.message})")[:300])
        except exceptions.ModelAPIError as error:
            return explain(error, used)
        flaw = _FLAWS.get(response.finish_reason or "")
        tokens = Tokens(response.usage.input_tokens, response.usage.output_tokens)
        return ModelReply(redact(response.text or ""), flaw, tokens)

    async with client:
        yield send
