"""Turn the citation annotations of OpenAI's and Anthropic's replies into markers and sources."""

from collections.abc import Iterable, Mapping
from typing import Any

from crucible.domains.research.common.answers import Answer, Source
from crucible.io.files import clean

Fields = Mapping[str, Any]


def merged(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Pieces with one id are one source."""
    found: dict[str, Source] = {}
    for source in sources:
        if known := found.get(source.id):
            texts = dict.fromkeys(filter(None, (known.text, source.text)))
            wholes = [each for each in (known, source) if each.text and not each.excerpt]
            source = Source(
                id=source.id,
                text="\n".join(texts) or None,
                aliases=tuple(dict.fromkeys((*known.aliases, *source.aliases))),
                excerpt=not wholes,
            )
        found[source.id] = source
    return tuple(found.values())


class _Writer:
    """Numbers each source as it is met. `given` are the documents that the log holds beside it."""

    def __init__(self, given: Iterable[Source]) -> None:
        self.text = ""
        self.given = list(given)
        self.sources = list(self.given)
        self._ids = {name: each.id for each in self.given for name in (each.id, *each.aliases)}

    def add(self, *names: object, text: str | None = None, excerpt: bool = True) -> str:
        known = [clean(str(name)) for name in names if name is not None]
        name = self._ids.get(known[0]) or next(
            (each.id for each in self.given if {each.id, *each.aliases} & set(known)),
            f"source-{len(self._ids) + 1}",
        )
        self._ids[known[0]] = name
        text = clean(text) if text else None
        self.sources.append(Source(id=name, text=text, aliases=tuple(known), excerpt=excerpt))
        return name


def read_reply(reply: Fields, question: str, given: Iterable[Source] | None) -> Answer | None:
    """None if it is neither provider's."""
    writer = _Writer(given or ())
    if isinstance(reply.get("output"), list):
        for item in reply["output"]:
            _openai_item(writer, item)
    elif isinstance(reply.get("choices"), list):
        message = reply["choices"][0]["message"]
        _annotated(writer, message["content"] or "", message.get("annotations") or ())
    elif isinstance(reply.get("content"), list):
        for block in reply["content"]:
            _anthropic_block(writer, block)
    else:
        return None
    return Answer(question=question, answer=clean(writer.text), sources=merged(writer.sources))


def _openai_item(writer: _Writer, item: Fields) -> None:
    for hit in (*(item.get("results") or ()), *((item.get("action") or {}).get("sources") or ())):
        if "file_id" in hit:  # the chunk is all that the model saw of the file
            writer.add(hit["file_id"], hit.get("filename"), text=hit.get("text"), excerpt=False)
        elif "url" in hit:
            writer.add(hit["url"], hit.get("title"), text=hit.get("snippet"))
    for part in item["content"] if item.get("type") == "message" else ():
        _annotated(writer, part.get("text") or "", part.get("annotations") or ())
        writer.text += "\n"


def _annotated(writer: _Writer, text: str, annotations: Iterable[Fields]) -> None:
    marks = []
    for annotation in annotations:
        cited = annotation.get("url_citation") or annotation
        if name := cited.get("url") or cited.get("file_id"):
            marker = writer.add(name, cited.get("title") or cited.get("filename"))
            end = cited.get("end_index", cited.get("index", len(text)))
            start = cited.get("start_index", end)
            # The span is either the link that shows the citation, or the words that it supports.
            marks.append((start if "://" in text[start:end] else end, end, marker))
    done = 0
    for start, end, marker in sorted(marks):
        writer.text += f"{text[done:start].rstrip(' ')} [{marker}]"
        done = max(done, end)
    writer.text += text[done:]


def _anthropic_block(writer: _Writer, block: Fields) -> None:
    if block.get("type") != "text":
        return
    markers = ""
    for cited in block.get("citations") or ():
        name = cited.get("url") or cited.get("source")
        if name is None:
            index = cited.get("document_index")  # from 0, in the order of the request
            listed = index in range(len(writer.given))
            name = writer.given[index].id if listed else f"document {index}"
        title = cited.get("document_title") or cited.get("title")
        markers += f" [{writer.add(name, title, text=cited.get('cited_text'))}]"
    words = block["text"].rstrip()
    writer.text += words + markers + block["text"][len(words) :]
