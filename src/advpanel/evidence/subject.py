"""The user's code, and the one result of it that the question asks for, if there is one.

A result that is the very thing asked overturns any vote, so every doubt here means "none".
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from advpanel.evidence import chance, syntax, wording
from advpanel.evidence.mentions import TooTangled, in_words, spelled_out
from advpanel.material.code import MOST_CODE, Split, parse, split_code
from advpanel.material.secrets import MASK

_DEFINES = re.compile(r"\n(?:(?:async def|def|class) (\w++)|(\w++) *+(?::[^=\n]++)?=(?!=))")
_MOST_PROSE = 20_000


@dataclass(frozen=True)
class Subject:
    files: Mapping[str, str]  # the throwaway copy that a check gets
    prose: str  # the question without its code
    path: str | None  # the program that the question is about
    program: ast.Module
    homes: Mapping[str, str]  # each name that one other attached file defines, and that file
    sound: bool  # the code is all here, in one version, and meant for this Python
    mentions: tuple[ast.expr, ...] = ()  # the expressions that the question names
    ends_with_asked: bool = False  # the program's own last line is the one asked about
    marked: str = ""  # the prose, as `wording` reads it
    _parsed: dict[str, ast.Module] = field(default_factory=dict)

    @cached_property
    def names(self) -> set[str]:
        return syntax.globals_of(self.program.body) | set(self.homes)

    @cached_property
    def prints(self) -> bool:
        """Whether the program is worth running as a whole."""
        steps = [step for step in self.program.body if not syntax.is_definition(step)]
        calls = any(syntax.called(node) for step in steps for node in ast.walk(step))
        return calls and (syntax.has_output(self.program) or bool(self.homes))

    @property
    def asked(self) -> ast.expr | None:
        return self.mentions[0] if len(self.mentions) == 1 else None

    @cached_property
    def clarity(self) -> wording.Clarity:
        if not (self.asked or (self.prints and not self.mentions)):
            return "other"
        return wording.clarity(self.marked, self.names)

    @property
    def wants_result(self) -> bool:
        return self.clarity == "plain"

    @cached_property
    def set_ups(self) -> list[list[ast.stmt]]:
        """What runs before the asked expression. Two readings must give the same result."""
        steps, asked = syntax.steps(self.program), self.asked
        if self.ends_with_asked:
            return [steps[:-1]]
        imported = [step for step in self.program.body if not syntax.is_main_guard(step)]
        if asked is None:
            return [imported]
        if made := _places(asked, steps):
            before = steps[: made[0]]
            alone = len(made) == 1 and syntax.only_evaluates(steps[made[0]], asked, self.names)
            return [before] if alone else [before, steps]
        variables = syntax.globals_of(step for step in steps if not syntax.is_definition(step))
        return [steps if syntax.names(asked) & variables else imported]

    def is_reliable(self, entry: ast.AST) -> bool:
        """Whether a run of this here stands for a run anywhere."""
        code = self.code_behind(entry)
        masked = any(MASK in ast.unparse(tree) for tree in code)
        return self.sound and not masked and not chance.depends_on_chance(code)

    def code_behind(self, entry: ast.AST) -> list[ast.AST]:
        """All that may run when this does: itself, the set-up, and what those lead to."""
        statements = [] if entry is self.program else list(self.set_ups[-1])
        statements += [step for tree in self.modules_behind(entry) for step in tree.body]
        statements = [step for step in statements if not syntax.is_main_guard(step)]
        return [entry, *chance.reached(statements, syntax.names(entry) | syntax.bound(entry))]

    def modules_behind(self, entry: ast.AST) -> list[ast.Module]:
        """The other attached files that this code uses, directly or not."""
        paths = [self.homes[name] for name in syntax.names(entry) & self.homes.keys()]
        paths = sorted({*paths, *self._imports(entry), *self._imports(self.program)})
        for path in paths:  # grows as it is read
            paths += sorted(self._imports(self.tree_of(path)).difference(paths))
        return [self.tree_of(path) for path in paths if path != self.path]

    def tree_of(self, path: str) -> ast.Module:
        if path not in self._parsed:
            self._parsed[path] = parse(self.files[path]) or ast.Module([], [])
        return self._parsed[path]

    def imported(self, tree: ast.AST) -> set[str]:
        """The names that a check binds by importing the user's files."""
        own = [node for node in ast.walk(tree) if syntax.is_import(node) and self._imports(node)]
        return {name for node in own for name in syntax.bound(node)}

    def _imports(self, tree: ast.AST) -> set[str]:
        lines = [ast.unparse(node) for node in ast.walk(tree) if syntax.is_import(node)]
        words = set(re.findall(r"\w+", " ".join(lines)))
        return {path for path, stem in self._stems.items() if stem in words}

    @cached_property
    def _stems(self) -> dict[str, str]:
        sources = [path for path in self.files if path.endswith(".py")]
        return {path: module_name(path).rpartition(".")[2] for path in sources}


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def find_subject(
    question: str, context: str, attached: Mapping[str, str], *, follows: bool = False
) -> Subject:
    """With `follows`, the context holds earlier questions, whose calls are not asked again."""
    asked, given = split_code(question), split_code(context)
    if follows:
        needed = not asked.listings or _leans_on(asked, given)
        given = replace(given, listings=given.listings if needed else [], unanswered=[])
    files = dict(attached)
    listings = given.listings + asked.listings
    path = _program_path(files, listings, asked.prose[:_MOST_PROSE])
    program = parse(files[path]) if path else None
    homes = _homes({name: text for name, text in attached.items() if name != path})
    prose = f"{given.prose[:_MOST_PROSE]}\n\n{asked.prose[:_MOST_PROSE]}"
    runnable = bool(path or homes) or "python" in prose.lower()
    sound = runnable and asked.whole and (given.whole or not given.listings)
    sound = sound and not (_has_versions(listings) or wording.is_about_another_runtime(prose))
    defined = syntax.globals_of(filter(syntax.is_definition, _tree(given).body))
    sound = sound and not defined & homes.keys()  # the attached file may be the later version
    subject = Subject(files, asked.prose, path, program or ast.Module([], []), homes, sound)
    if not runnable or len(asked.prose) > _MOST_PROSE:
        return subject
    try:
        found = _with_question(subject, asked if asked.listings else given)
    except TooTangled:
        return subject
    # What the context's code prints or ends with is no part of an answer about other code.
    if asked.listings:
        borrowed = not found.mentions and syntax.has_output(_tree(given))
    else:
        borrowed = follows and bool(listings) and (found.ends_with_asked or not found.mentions)
    return subject if borrowed else found


def _tree(split: Split) -> ast.Module:
    return parse("\n".join(split.listings)) or ast.Module([], [])


def _leans_on(asked: Split, given: Split) -> bool:
    """Whether the question's own code, or a call in its prose, needs the context's code."""
    tree = _tree(asked)
    used = syntax.names(tree) | set(re.findall(r"\b(\w++)[(`.\[]", asked.prose[:_MOST_PROSE]))
    # A variable may be changed by the question without being started there.
    own = syntax.globals_of(filter(syntax.is_definition, tree.body))
    return bool((used - own) & syntax.globals_of(_tree(given).body))


def _program_path(files: dict[str, str], listings: list[str], prose: str) -> str | None:
    """Choose the program. Code from the question joins the files, to be that program."""
    if listings:
        path = "question.py"
        while path in files:
            path = f"_{path}"
        files[path] = "\n".join(listings)
        return path
    sources = [path for path in files if path.endswith(".py")]
    words = set(re.findall(r"[\w-]++\.py\b", prose))
    named = [path for path in sources if PurePosixPath(path).name in words]
    return next((paths[0] for paths in (sources, named) if len(paths) == 1), None)


def _homes(files: Mapping[str, str]) -> dict[str, str]:
    """Found without parsing, since a whole repository may be attached."""
    pairs = {
        (function or variable, path)
        for path, text in files.items()
        if path.endswith(".py") and len(text) <= MOST_CODE
        for function, variable in _DEFINES.findall(f"\n{text}")
    }
    counts = Counter(name for name, _ in pairs)
    return {name: path for name, path in pairs if counts[name] == 1}


def _has_versions(listings: list[str]) -> bool:
    """Two listings that define one name are versions of each other, not one program."""
    each = [set(re.findall(r"^(?:def|class) (\w+)", code, re.MULTILINE)) for code in listings]
    return sum(map(len, each)) > len(set().union(*each))


def _with_question(subject: Subject, source: Split) -> Subject:
    prose, program = _without_file_names(subject), subject.program
    functions = _functions(subject, set(re.findall(r"\w+", prose, re.ASCII)))
    marked, mentions = spelled_out(prose, subject.names, functions)
    if not mentions:
        marked, mentions = in_words(prose, program, functions)
    match program.body:
        case [*_, ast.Expr(last)] if not mentions:
            if source.unanswered:
                entries = [ast.parse(entry, mode="eval").body for entry in source.unanswered]
                at_end = syntax.same(entries[-1], last)
                marked = wording.PRINTS.sub("output", marked)  # a session shows values too
                return replace(
                    subject, mentions=tuple(entries), ends_with_asked=at_end, marked=marked
                )
            known = syntax.names(last) <= subject.names | syntax.BUILTINS | syntax.bound(last)
            if known and not syntax.has_output(program) and not subject.homes:
                return replace(subject, mentions=(last,), ends_with_asked=True, marked=marked)
    return replace(subject, mentions=tuple(mentions), marked=marked)


def _without_file_names(subject: Subject) -> str:
    """Turn `util.f(3)` into `f(3)`, and the program's file name into "the script"."""

    def plain(dotted: re.Match[str]) -> str:
        module, _, name = dotted[0].rpartition(".")
        home = subject.homes.get(name) or subject.path or ""
        if f"/{home}".endswith(f"/{dotted[0]}"):
            return "the script"
        is_home = f".{module_name(home)}".endswith(f".{module}") and module not in subject.names
        return name if is_home and name in subject.names else dotted[0]

    return re.sub(r"(?<![\w./'\"-])[\w/-]++(?:\.\w++)++", plain, subject.prose, flags=re.ASCII)


def _functions(subject: Subject, words: set[str]) -> dict[str, ast.FunctionDef]:
    """The program's functions, and those of other files that the prose names."""
    paths = sorted({subject.homes[word] for word in words & subject.homes.keys()})[:3]
    others = [step for path in paths for step in subject.tree_of(path).body]
    steps = [
        *(step for step in others if getattr(step, "name", "") in words),
        *subject.program.body,
    ]
    return {step.name: step for step in steps if isinstance(step, ast.FunctionDef)}


def _places(asked: ast.expr, steps: Iterable[ast.stmt]) -> list[int]:
    """The steps at which the program evaluates the asked expression itself."""
    if isinstance(asked, ast.Name):
        return []
    places, callers = [], set[str]()
    for at, step in enumerate(steps):
        if syntax.contains(step, asked) or syntax.names(step) & callers:
            if syntax.is_definition(step):
                callers |= syntax.globals_of([step]) - syntax.names(asked)
            else:
                places.append(at)
    return places
