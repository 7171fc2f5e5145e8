"""Send one request to one configured model. Only this module ever holds a key."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request  # below `Agent`, so no banner and no version check
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from crucible.core.config import ModelSpec
from crucible.core.errors import ModelsStopped
from crucible.llm.budget import Tokens

_OLLAMA = "http://localhost:11434/v1"
_FLAWS = {"length": "its reply was cut off at max_tokens", "content_filter": "it refused"}
_ONE_REQUEST = (400, 413, 422)
"""Statuses that are about this request. Any other would meet the next request too."""


class ModelReply(NamedTuple):
    text: str
    flaw: str | None = None
    tokens: Tokens = Tokens(0, 0)


Send = Callable[[str, str, dict[str, Any] | None], Awaitable[ModelReply]]
"""Takes the instructions, the prompt, and a JSON schema if the reply is typed."""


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
    # The clients back off on a rate limit, for as long as the server asks.
    options: dict[str, Any] = {"api_key": key or "none", "max_retries": spec.retries}
    if provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        root = address and address.rstrip("/").removesuffix("/v1")
        theirs = AsyncAnthropic(base_url=root, **options)
        return theirs, AnthropicModel(name, provider=AnthropicProvider(anthropic_client=theirs))
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(base_url=address, **options)
    return client, OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client))


@asynccontextmanager
async def connect(spec: ModelSpec) -> AsyncIterator[Send]:
    address, key = _address_and_key(spec)
    client, model = _model(spec, address, key)

    def redact(text: str) -> str:
        return text.replace(key, "[key]") if len(key) > 7 else text

    async def send(instructions: str, prompt: str, schema: dict[str, Any] | None) -> ModelReply:
        parts = [messages.SystemPromptPart(instructions), messages.UserPromptPart(prompt)]
        parameters = ModelRequestParameters()
        if schema and not spec.name.startswith("anthropic:"):
            shape = OutputObjectDefinition(schema, name="reply")
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        try:
            response = await model_request(
                model,
                [messages.ModelRequest(parts)],  # type: ignore[arg-type]
                model_settings={"max_tokens": spec.max_tokens, "timeout": spec.timeout},
                model_request_parameters=parameters,
            )
        except exceptions.UnexpectedModelBehavior as error:
            return ModelReply("", redact(f"its reply could not be read ({error.message})")[:300])
        except exceptions.ModelAPIError as error:
            status = getattr(error, "status_code", None)
            cause = redact(" ".join(str(getattr(error, "body", None) or error.message).split()))
            if status in _ONE_REQUEST:
                return ModelReply("", f"the server rejected the request ({cause[:300]})")
            raise ModelsStopped(_explain(spec, address, status, cause[:300])) from None
        flaw = _FLAWS.get(response.finish_reason or "")
        tokens = Tokens(response.usage.input_tokens, response.usage.output_tokens)
        return ModelReply(redact(response.text or ""), flaw, tokens)

    async with client:
        yield send


def _explain(spec: ModelSpec, address: str | None, status: int | None, cause: str) -> str:
    who = f"{spec.name} at {address}" if address else spec.name
    if status == 429:
        advice = "lower budget.concurrency"
        return f"{who} is still rate-limited after {spec.retries} retries: {advice}."
    if status:
        return f"{who} answered {status} ({cause}): check its name, base_url and key."
    return f"{who} cannot be reached ({cause.rstrip('.')}): start the server, or check base_url."
