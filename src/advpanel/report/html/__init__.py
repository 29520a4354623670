"""Writes a run as one page that needs no other file, no network and no script."""

from advpanel.report.html.layout import lay_out
from advpanel.report.html.templates import Templates
from advpanel.result import Result


def write_html(result: Result) -> str:
    return Templates().render("report", page=lay_out(result))
