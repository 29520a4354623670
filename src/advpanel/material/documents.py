"""The text of PDF and Word documents."""

import io
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from advpanel.errors import UsageError
from advpanel.material.text import MOST_BYTES, MOST_PARSED_BYTES, megabytes

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

NO_TEXT = "[this page has no text; it may be a picture]"

_WORD_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, text that a tracked change moved away, and the second copy of a drawing.
_WORD_UNREAD = {"pPr", "rPr", "del", "moveFrom", "Fallback"}


def is_document(name: str) -> bool:
    return name.lower().endswith((".pdf", ".docx"))


def document_text(data: bytes, name: str) -> str:
    return docx_text(data, name) if name.lower().endswith(".docx") else pdf_text(data, name)


def pdf_text(data: bytes, name: str) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages, size = [], 0
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            pages.append(page.extract_text().replace("\0", "").strip())
            if (size := size + len(pages[-1])) > MOST_BYTES:
                break
    except pypdf.errors.FileNotDecryptedError as error:
        raise UsageError(f"{name} needs a password. Save a copy without one.") from error
    except Exception as error:  # a damaged file surfaces as almost any exception
        raise UsageError(f"{name} is not a PDF that can be read: it may be damaged.") from error
    if size > MOST_BYTES:
        raise UsageError(f"The text of {name} passes the limit of {megabytes(MOST_BYTES)}.")
    # A scan often has text on a cover sheet, or a page number on each page.
    if sum(any(map(str.isalpha, page)) for page in pages) * 2 < max(len(pages), 1):
        raise UsageError(f"{name} has little or no text: it looks scanned. Run OCR on it first.")
    return "\n\n".join(page or NO_TEXT for page in pages) + "\n"


def docx_text(data: bytes, name: str) -> str:
    import zipfile
    from xml.etree import ElementTree

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            notes = [part for part in _WORD_PARTS[1:] if part in archive.namelist()]
            parts = [archive.getinfo(part) for part in (_WORD_PARTS[0], *notes)]
            if sum(part.file_size for part in parts) > MOST_PARSED_BYTES:
                limit = megabytes(MOST_PARSED_BYTES)
                raise UsageError(f"{name} unpacks to more than the limit of {limit}.")
            # Reading by size keeps an archive that understates it from unpacking in full.
            sources = (archive.open(part).read(part.file_size) for part in parts)
            text = "".join("".join(_words(ElementTree.fromstring(xml))) for xml in sources)
    except UsageError:
        raise
    except Exception as error:  # as above
        raise UsageError(f"{name} is not a Word document that can be read.") from error
    if not text.strip():
        raise UsageError(f"{name} has no text.")
    return text.rstrip("\n") + "\n"


def _words(element: "Element") -> Iterator[str]:
    for child in element:
        tag = child.tag.rpartition("}")[2]
        if tag == "t":
            yield child.text or ""
        elif tag in _WORD_MARKS:
            yield _WORD_MARKS[tag]
        elif tag == "tc":
            yield " ".join("".join(_words(child)).split()) + " | "
        elif tag not in _WORD_UNREAD:
            yield from _words(child)
            yield "\n" if tag in ("p", "tr") else ""
