"""The user's code, and the one result of it that the question asks for, if there is one.

A result that is the very thing asked overturns any vote, so every doubt here means "none".
"""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from advpanel.evidence import syntax
from advpanel.material.code import parse, split_code
from advpanel.material.secrets import MASK

_RETURNS = r"return|evaluat|value|==\s*[?_]|返|戻り値|値|值|devuel|retorn|valor|trả về|लौटा|возвра"
_PRINTS = r"print|stdout|出力|表示|输出|打印|imprim|in ra|प्रिंट|affich|напечата"
_WANTS_RESULT = re.compile(
    rf"{_RETURNS}|{_PRINTS}|output|result|\bgive|produce|yield|結果|结果|salida"
    r"|what(?: is|'s) `?§`?\s*\?",
    re.IGNORECASE,
)
# These ask about the result, or about other code, and not for the result.
_WANTS_MORE = re.compile(
    r"\b(how|why|should|supposed|ought|meant|intended|would|instead|fix\w*|chang\w+|replac\w+"
    r"|remov\w+|type|length|len|sum|size|digits?|count|complexity|times|twice|again|first|second"
    r"|third|last|largest|smallest|which|whether|lines?|element|item|index|key|character|plus"
    r"|minus|than|correct(ly)?|true or false|suppose|assum\w+|inputs|arguments?|when \w+ is"
    r"|qué tipo|por qué|cuánt\w+|debería)\b"
    r"|(^|[.?!:\n])\s*(does|do|is|are|will|can|could|did)\b"
    r"|なぜ|何回|何個|べき|型|長さ|为什么|多少[次个]|应该|类型|长度",
    re.IGNORECASE,
)
_OTHER_LANGUAGE = re.compile(
    r"\b(javascript|js|typescript|node|ruby|java|rust|golang|php|perl|sql|bash|lua|julia|haskell"
    rf"|pypy|micropython|python ?2|python ?3\.(?!{sys.version_info.minor}\b)\d+)\b|c\+\+|c#",
    re.IGNORECASE,
)
_CHANCE = re.compile(
    r"\b(random|secrets|uuid|threading|environ|getenv|argv|stdin|platform)\b"
    r"|\b(now|today|time|id|input|getcwd|getpid)\("
)
_STARTS = re.compile(r"(?<![A-Za-z0-9_.)\]'\"])[A-Za-z0-9_\[({'\"-]")
_ENDS = re.compile(r"[A-Za-z0-9_)\]}'\"](?![A-Za-z0-9_])")
_MOST_PROSE = 4000
_MOST_PARSES = 5000


@dataclass(frozen=True)
class Subject:
    files: Mapping[str, str]  # the throwaway copy that a check gets
    prose: str  # the question without its code
    path: str | None  # the program that the question is about
    program: ast.Module
    modules: Mapping[str, str]  # each name that another attached file defines, and that module
    mentions: tuple[ast.expr, ...]  # the expressions that the question itself spells out
    reliable: bool  # a run here stands for a run anywhere
    wording: str  # the prose, with each mention replaced by §

    @property
    def names(self) -> set[str]:
        return syntax.globals_of(self.program.body) | set(self.modules)

    @property
    def prints(self) -> bool:
        """Whether the program is worth running as a whole."""
        runs = [s for s in self.program.body if not syntax.is_definition(s)]
        return (
            bool(self.program.body)
            and syntax.has_output(self.program)
            and any(syntax.called(node) for statement in runs for node in ast.walk(statement))
        )

    @property
    def asked(self) -> ast.expr | None:
        return self.mentions[0] if len(self.mentions) == 1 else None

    @property
    def asked_at(self) -> list[int]:
        """The top-level statements in which the program makes the asked call itself."""
        if self.asked is None or isinstance(self.asked, ast.Name):
            return []
        return [
            at
            for at, statement in enumerate(self.program.body)
            if not syntax.is_definition(statement) and syntax.contains(statement, self.asked)
        ]

    def imported(self, tree: ast.AST) -> set[str]:
        """The names that a check binds by importing the user's files."""
        own = {PurePosixPath(name).stem for name in self.files if name.endswith(".py")}
        return {
            name
            for node in ast.walk(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            and own & set(re.findall(r"\w+", ast.unparse(node)))
            for name in syntax.bound(node)
        }

    @property
    def wants_result(self) -> bool:
        """Whether the wording asks for a result as it is. A seat can say so in other languages."""
        return bool(_WANTS_RESULT.search(self.wording)) and not _WANTS_MORE.search(self.wording)

    def wants_printed(self, value: str) -> bool:
        """For an expression that both prints and returns: whether the printing is meant."""
        if re.search(_RETURNS, self.wording, re.IGNORECASE):
            return False
        return value == "None" or bool(re.search(_PRINTS, self.wording, re.IGNORECASE))


def find_subject(question: str, context: str, attached: Mapping[str, str]) -> Subject:
    asked, given = split_code(question), split_code(context)
    files = dict(attached)
    trees = {
        name: tree for name, text in files.items() if name.endswith(".py") and (tree := parse(text))
    }
    path, program = None, ast.Module([], [])
    code = given.code + asked.code
    if code.strip() and (tree := parse(code)):
        path, program = "question.py", tree
        while path in files:
            path = f"_{path}"
        files[path] = code
    elif len(trees) == 1:
        path, program = trees.popitem()
    modules = _unique_definitions(trees)
    own = syntax.globals_of(program.body) | set(modules)
    wording, mentions = _mentions(asked.prose, own)
    if not mentions and program.body:
        last = program.body[-1]
        if isinstance(last, ast.Expr) and not syntax.has_output(program):
            mentions = [last.value]
    sources = [text for name, text in files.items() if name.endswith(".py")]
    everything = "\n".join([*sources, *map(ast.unparse, mentions)])
    defined = [s.name for s in program.body if isinstance(s, ast.FunctionDef | ast.ClassDef)]
    reliable = not (
        MASK in everything
        or _CHANCE.search(everything)
        or _OTHER_LANGUAGE.search(f"{wording}\n{given.prose}")
        # Two listings that define one name are versions of each other, not one program.
        or (len(defined) > len(set(defined)) and len(re.findall("```", question + context)) > 2)
    )
    return Subject(files, asked.prose, path, program, modules, tuple(mentions), reliable, wording)


def _unique_definitions(trees: Mapping[str, ast.Module]) -> dict[str, str]:
    homes: dict[str, list[str]] = {}
    for path, tree in trees.items():
        for name in syntax.globals_of(s for s in tree.body if not syntax.is_import(s)):
            homes.setdefault(name, []).append(path.removesuffix(".py").replace("/", "."))
    return {name: modules[0] for name, modules in homes.items() if len(modules) == 1}


def _mentions(prose: str, own: set[str]) -> tuple[str, list[ast.expr]]:
    about_python = bool(own) or "python" in prose.lower()
    if not about_python or len(prose) > _MOST_PROSE:
        return prose, []
    found: dict[str, ast.expr] = {}
    wording = prose
    for text, expression in _expressions(prose, own):
        wording = wording.replace(text, "§", 1)
        found[ast.dump(expression)] = expression
    if not found:
        for name in re.findall(r"value of `?(\w+)`?\s*(?:\?|at the end|after)", prose):
            if name in own:
                found[name] = ast.Name(name, ast.Load())
    return wording, list(found.values())


def _expressions(prose: str, own: set[str]) -> Iterator[tuple[str, ast.expr]]:
    """Yield the longest runnable expressions in the prose, from left to right."""
    parses = 0
    for piece in re.split(r"[`\n]", prose):
        ends = [end.end() for end in _ENDS.finditer(piece)][::-1]
        taken = 0
        for start in (match.start() for match in _STARTS.finditer(piece)):
            word = re.match(r"[A-Za-z_]\w*", piece[start:], re.ASCII)
            if start < taken or (word and word[0] not in own | syntax.BUILTINS):
                continue
            for end in (end for end in ends if end > start):
                if (parses := parses + 1) > _MOST_PARSES:
                    return
                text = piece[start:end]
                expression = _runnable(text, own, whole=text == piece.strip())
                if expression is not None:
                    yield text, expression
                    taken = end
                    break


def _runnable(text: str, own: set[str], *, whole: bool) -> ast.expr | None:
    match parse(text):
        case ast.Module([ast.Expr(expression)]):
            pass
        case _:
            return None
    used = syntax.names(expression) - syntax.bound(expression)
    if not used <= own | syntax.BUILTINS or (own and not used & own):
        return None
    if whole:
        return None if isinstance(expression, ast.Name | ast.Constant) else expression
    # In running text, "f(1), f(2)" and "f(1) and f(2)" are two mentions.
    joined = isinstance(expression, ast.Tuple | ast.BoolOp | ast.IfExp)
    has_call = any(isinstance(node, ast.Call) for node in ast.walk(expression))
    return expression if has_call and not joined and not re.match(r"\w+ \(", text) else None
