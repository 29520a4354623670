"""What can be told about a shell check without running it."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

_HERE_DOCUMENT = re.compile(
    r"<<-? *(['\"]?)(\w+)\1([^\n]*)\n(.*?)\n[ \t]*\2[ \t]*$", re.DOTALL | re.MULTILINE
)
_OPERATOR = re.compile(r"&&|\|\||[;|\n()]")
_PREFIXES = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "env", "exec", "time"}
_TEXT_TOOLS = {
    "grep", "egrep", "fgrep", "rg", "cat", "sed", "awk", "head", "tail", "wc", "diff", "cmp",
    "cp", "tr", "cut", "sort", "uniq", "tee", "find", "xargs", "md5sum", "sha256sum", "patch",
}  # fmt: skip
_TESTS = {"test", "[", "[[", "grep", "egrep", "fgrep", "diff", "cmp", "ls", "case"}
_INERT = _TEXT_TOOLS | _TESTS | {
    "", "echo", "printf", "true", "false", ":", "exit", "cd", "export", "set", "rm", "mkdir",
    "mktemp", "fi", "done", "esac", "}", "for", "trap", "pwd", "sleep", "read", "touch",
}  # fmt: skip


@dataclass(frozen=True)
class Command:
    joint: str  # the operator before it
    words: tuple[str, ...]
    document: str | None  # its here-document

    @property
    def argv(self) -> list[str]:
        """Without the keywords and assignments that lead it."""
        words = list(self.words)
        while words and (words[0] in _PREFIXES or re.match(r"\w+=", words[0])):
            del words[0]
        return words

    @property
    def program(self) -> str:
        return PurePosixPath(self.argv[0]).name if self.argv else ""


def split(script: str) -> list[Command]:
    """The commands in order, a substitution's ahead of its user. Raises ValueError if it cannot."""
    documents = [found[4] for found in _HERE_DOCUMENT.finditer(script)]
    text = _HERE_DOCUMENT.sub(r" << \3", script).replace("\\\n", "")
    text = re.sub(r"(?m)^[ \t]*#.*$", "", text)
    text = re.sub(r"(?<=[=\s])\$\(([^()\"\n]*)\)", r'"$(\1)"', text) if "$(" in text else text
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands, joint, words = [], ";", list[str]()
    for word in [*lexer, ";"]:
        operator = _OPERATOR.search(word) if not word.strip(";&|()\n") else None
        if not operator:
            if inner := re.search(r"\$\((?!\()(.*)\)", word, re.DOTALL):
                commands += split(inner[1])
            words.append(word)
        elif words:
            document = documents.pop(0) if "<<" in words and documents else None
            commands.append(Command(joint, tuple(words), document))
            joint, words = operator[0], []
    return commands


def programs(commands: list[Command]) -> list[tuple[str, str]]:
    """The programs that the check spells out: "python", "javascript" or "other", and the code."""
    found = []
    for command in commands:
        argv, code = command.argv, command.document
        for flag, value in pairwise(argv):
            if flag in ("-c", "-e", "-E", "-p", "-r", "--eval") and command.program not in _INERT:
                code = value if re.search(r"[\s(]", value) else code
        if command.program in ("echo", "printf") and re.search(r"\bimport\b|require", str(argv)):
            code = max(argv, key=len).replace("\\n", "\n")
        if code is None:
            continue
        words = " ".join(word for word in argv if word != code)
        if re.search(r"\bpython|\.py\b", words):
            found.append(("python", code))
        elif re.search(r"\b(node|bun|deno|tsx)\b|\.[cm]?[jt]s\b", words):
            found.append(("javascript", code))
        elif command.program not in _INERT or re.search(r"\b(import|require|include|use)\b", code):
            found.append(("other", code))
    return found


def reads_as_text(commands: list[Command], path: str) -> bool:
    """Whether a tool for searching or editing text is aimed at the reviewed file."""
    file = PurePosixPath(path)
    return any(
        file.name in word
        or word.endswith(f"*{file.suffix}")
        or word.rstrip("/*") in map(str, file.parents)
        or (command.program.endswith("grep") and re.fullmatch(r"-\w*[rR]\w*", word))
        for command in commands
        if command.program in _TEXT_TOOLS
        for word in command.argv[1:]
    )


def verdict_is_earned(commands: list[Command]) -> bool:
    """Whether every way for the script to fail rests on what one run of a real program did."""
    results = {"$?"}  # the variables and files that hold what a program gave
    guards: list[bool] = []  # for each open `if` or `case`, whether it tests such a thing
    after_result = on_result = False
    statements = 0
    for command in commands:
        program, text = command.program, re.sub(r"[{}]", "", " ".join(command.words))
        is_program = program not in _INERT
        follows = after_result and command.joint in ("&&", "||", "|")
        uses = any(result in text for result in results) or ("$(" in text and after_result)
        on_result = (on_result and command.joint not in (";", "\n")) or follows
        after_result = is_program or uses or follows
        if after_result:
            results |= {f"${name}" for name in re.findall(r"(?:^| )(\w+)=", text)}
            results |= set(re.findall(r"> (\S+)", text))
        if command.words[0] in ("if", "case"):
            guards.append(False)
        if guards and (command.words[0] in ("if", "elif", "case") or command.joint == "|"):
            guards[-1] |= after_result
        if program in ("fi", "esac"):
            del guards[-1:]
        is_guarded = any(guards) or on_result or (command.words[0] == "{" and follows)
        if program == "exit" and command.argv[1:] == ["0"] and is_guarded:
            guards.insert(0, True)
        fails = program == "false" or (program == "exit" and command.argv[1:] not in ([], ["0"]))
        if (fails and not (is_guarded or uses)) or (program in _TESTS and not after_result):
            return False
        statements += is_program and not follows
    return statements == 1
