"""Every sentence of the source that a catalogue has to hold."""

import ast
from pathlib import Path
from typing import get_args

import advpanel
from advpanel.evidence.sandbox.runner import Stop
from advpanel.report.words import ENGLISH


def sentences():
    marked = [
        node.args[0].value
        for file in sorted(Path(advpanel.__file__).parent.rglob("*.py"))
        if "advpanel.language" in (source := file.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) in ("tr", "translatable")
        and isinstance(node.args[0], ast.Constant)
    ]
    return list(dict.fromkeys([*ENGLISH.values(), *marked, *get_args(Stop)]))
