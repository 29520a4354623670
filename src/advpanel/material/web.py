"""The readable text of a page whose address the user gave."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import httpx2

from advpanel.errors import UsageError
from advpanel.material.documents import docx_text, pdf_text
from advpanel.material.secrets import mask
from advpanel.material.text import MOST_BYTES, MOST_PARSED_BYTES, decode, megabytes

DEADLINE = 30

_UNSEEN = {"script", "style", "noscript", "template", "svg"}
_BLOCK = re.compile(
    "p|div|br|hr|li|dt|dd|tr|h[1-6]|pre|title|table|caption|blockquote|section|article|main"
    "|header|footer|nav|aside|figcaption"
)


def read_url(url: str) -> tuple[str, str]:
    """A file name that shows the address, and the text found there."""
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise UsageError(f"The address is not valid: {mask(str(error))}") from error
    # The login is left out, and the query is masked, because both may hold a credential.
    shown = mask(str(address.copy_with(userinfo=b"", fragment=None)))
    # A thread of its own, since the caller may be inside an event loop.
    with ThreadPoolExecutor(1) as pool:
        text = pool.submit(lambda: asyncio.run(_fetch(address, shown))).result()
    if not text.strip():
        raise UsageError(f"{shown} has no text. If it needs a browser, save it and pass the file.")
    return re.sub(r"[^A-Za-z0-9.-]+", "_", shown).strip("_")[:150] + ".txt", text


async def _fetch(address: httpx2.URL, shown: str) -> str:
    try:
        async with (
            asyncio.timeout(DEADLINE),
            httpx2.AsyncClient(timeout=None, headers={"User-Agent": "advpanel"}) as client,
        ):
            request = client.build_request("GET", address)
            # Followed here, because the client would read a redirect's body with no limit.
            for _ in range(10):
                if request.url.scheme not in ("http", "https"):
                    raise UsageError(f"{shown} redirects to an address that is not http or https.")
                response = await client.send(request, stream=True)
                if response.next_request is None:
                    return _text(response, await _body(response, shown), shown)
                await response.aclose()
                request = response.next_request
    except TimeoutError as error:
        raise UsageError(f"{shown} did not arrive in {DEADLINE} s.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ExceptionGroup) as error:
        raise UsageError(f"Cannot fetch {shown}: {mask(str(error)) or 'no reply'}") from error
    raise UsageError(f"{shown} redirects too many times.")


async def _body(response: httpx2.Response, shown: str) -> bytes:
    if not response.is_success:
        raise UsageError(f"Cannot fetch {shown}: HTTP {response.status_code}.")
    limit = MOST_BYTES if _media_type(response).startswith("text/") else MOST_PARSED_BYTES
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            raise UsageError(f"{shown} is larger than the limit of {megabytes(limit)}.")
    return bytes(body)


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).lower()


def _text(response: httpx2.Response, body: bytes, shown: str) -> str:
    if body.startswith(b"%PDF-"):
        return pdf_text(body, shown)
    if body.startswith(b"PK\x03\x04"):
        return docx_text(body, shown)
    if response.charset_encoding:
        body = body.decode(response.encoding or "utf-8", "replace").encode()
    text = decode(body, shown)
    if "html" not in _media_type(response):
        return text
    page = _Page()
    page.feed(text)
    page.close()
    lines = "".join(page.pieces).split("\n")
    return "".join(f"{line.rstrip()}\n" for line in lines if line.strip())


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._depth = dict.fromkeys([*_UNSEEN, "pre"], 0)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._cross(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._cross(tag, -1)
        if tag in ("td", "th"):
            self.pieces.append(" | ")

    def handle_data(self, data: str) -> None:
        if not any(self._depth[tag] for tag in _UNSEEN):
            self.pieces.append(data if self._depth["pre"] else re.sub(r"\s+", " ", data))

    def _cross(self, tag: str, step: int) -> None:
        if tag in self._depth:
            self._depth[tag] = max(0, self._depth[tag] + step)
        if _BLOCK.fullmatch(tag):
            self.pieces.append("\n")
