"""A check as text, in whichever languages it is written: what it does, and what it rests on."""

import ast
import re
from contextlib import suppress

from advpanel.evidence import syntax
from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import javascript, python, shell
from advpanel.evidence.reproduction.trace import CHECK, Trace
from advpanel.language import tr
from advpanel.material.code import parse

_TRACING = re.compile(r"ADVPANEL_(NOTES|TARGET|ROOT)|NODE_V8_COVERAGE")


class Reading:
    def __init__(self, check: Proposal, path: str) -> None:
        self.code, self._path = check.code, path
        self._is_shell = check.language == "shell"
        self._commands: list[shell.Command] = []
        self._programs = [("python", check.code)]
        if self._is_shell:
            with suppress(ValueError):
                self._commands = shell.split(check.code)
            self._programs = shell.programs(self._commands)
        parsed = [parse(code) for language, code in self._programs if language == "python"]
        self._parses = all(parsed) and (bool(self._commands) or not self._is_shell)
        self.trees: list[ast.Module] = [tree for tree in parsed if tree]
        self._scripts = [code for language, code in self._programs if language == "javascript"]

    def objection(self) -> str | None:
        """Why no outcome of this check could show anything."""
        if not self._parses or "\0" in self.code:
            return tr("It does not parse.")
        if _TRACING.search(self.code):
            return tr("It interferes with the record of what it runs.")
        name = re.escape(self._path.rpartition("/")[2])
        # A program can start such a tool too.
        searches = re.search(rf"\b(e?grep|rg|sed|awk)\b[^;|&\n]*[\s'\"/]{name}\b", self.code)
        if searches or shell.reads_as_text(self._commands, self._path):
            return tr(
                "It searches or edits the source as text, which shows nothing about how it runs."
            )
        found = [*map(python.tampering, self.trees)]
        found += [javascript.tampering(code, self._path) for code in self._scripts]
        return next(filter(None, found), None)

    def verdicts(self, trace: Trace) -> list[bool]:
        """For each place where its programs can fail, whether that rests on the reviewed code."""
        found = [earned for flow in self._flows(trace) for _, earned in flow.verdicts]
        return found + [e for code in self._scripts for e in javascript.verdicts(code, self._path)]

    def is_idle(self, trace: Trace) -> bool:
        """Whether it only loaded the file, perhaps for a test that it defines and never calls."""
        defines = any(map(syntax.is_definition, (s for tree in self.trees for s in tree.body)))
        tests_values = any(self.verdicts(trace)) and not defines
        return bool(self._programs) and trace.loaded and not (trace.called or tests_values)

    def passes_status_on(self) -> bool:
        """Whether the shell around its programs fails only because of what they do."""
        return not self._is_shell or shell.verdict_is_earned(self._commands)

    def failure_is_earned(self, trace: Trace, output: str) -> bool:
        """Whether the check's text shows that it failed because of what the reviewed code did."""
        if not self.passes_status_on() or any(kind == "other" for kind, _ in self._programs):
            return False
        if any(javascript.hides_errors(code, self._path, output) for code in self._scripts):
            return False
        frames = trace.error.frames if trace.error else []
        lines = [frame.line for frame in frames if frame.file == CHECK]
        if lines and len(self._programs) == len(self.trees) == 1:
            [flow] = self._flows(trace)
            if any(lines[-1] in span for span, _ in flow.verdicts):
                return flow.is_earned(lines[-1])
            return lines[-1] in trace.calling | trace.spawning
        verdicts = self.verdicts(trace)
        if not self._programs:
            return trace.called or not self._path.endswith(".py")
        return all(verdicts) and (bool(verdicts) or len(self._commands) > 1)

    def _flows(self, trace: Trace) -> list[python.Flow]:
        lines = (trace.calling or trace.spawning) if len(self.trees) == 1 else set()
        anywhere = trace.called and not lines
        return [
            python.Flow(
                tree, python.names_from(tree, None if anywhere else self._path), lines, trace.raised
            )
            for tree in self.trees
        ]
