"""Fills templates. Every value is made inert and escaped on its way in."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from advpanel.report.plain import inert
from advpanel.report.words import say


class Templates:
    """The report's templates and style, with those of any further folders."""

    def __init__(self, *more: Path, allow: str = "form-action 'none'") -> None:
        folders = [Path(__file__).parent, *more]
        style = "".join((folder / "style.css").read_text(encoding="utf-8") for folder in folders)
        self.policy = f"default-src 'none'; base-uri 'none'; style-src {digest(style)}; {allow}"
        self._environment = Environment(
            loader=FileSystemLoader(folders),
            autoescape=True,
            finalize=lambda value: value if isinstance(value, Markup) else inert(str(value)),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.globals.update(say=say, style=Markup(style), policy=self.policy)

    def render(self, name: str, /, **values: object) -> str:
        return self._environment.get_template(f"{name}.html").render(values)


def digest(source: str) -> str:
    """How a Content-Security-Policy names one inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
