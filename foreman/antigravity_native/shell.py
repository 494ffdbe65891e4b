"""The commands of a shell line, and the paths that they name for writing.

It knows redirections and the common file commands. What a script or a build writes can't be seen.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

Effect = Literal["write", "remove", "git"]

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *["'\\]?(\w+)""")
_OPERATOR = re.compile(r"&>>?|>>|>\||>&|<<<|<<|<&|&&|\|\||[();|&<>\n]")
_PUNCTUATION = "();<>|&\n"
_WRITING_REDIRECTIONS = (">", ">>", ">|", "&>", "&>>")
_REDIRECTIONS = (*_WRITING_REDIRECTIONS, ">&", "<&", "<", "<<", "<<<")
_ASSIGNMENT = re.compile(r"\w+=")
_PREFIXES = ("sudo", "env", "command", "time", "nohup", "then", "else", "do", "{", "!")
_SHELLS = ("sh", "bash", "zsh")
_WRITE_EVERY_OPERAND = ("touch", "tee", "mkdir", "truncate")
_WRITE_LAST_OPERAND = ("cp", "install", "ln", "rsync")
_REMOVE_EVERY_OPERAND = ("rm", "rmdir", "unlink")
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O",), "sort": ("-o",)}
_IN_PLACE = re.compile(r"-[A-Za-z]*i|--in-place")
_GIT_WRITES = (
    *("add", "am", "apply", "checkout", "cherry-pick", "clean", "commit", "gc", "merge", "mv"),
    *("pull", "rebase", "reset", "restore", "revert", "rm", "stash", "switch", "update-ref"),
)
_GIT_ONLY_LOOKS = ("list", "show", "--check", "--dry-run")
_GIT_CHANGES_A_REF = ("-d", "-D", "-f", "-m", "-M", "--delete", "--force")


class Target(NamedTuple):
    path: str
    effect: Effect = "write"  # for "git", the path is the folder in which git runs


class Command(NamedTuple):
    """One simple command of a line."""

    words: list[str]  # from the program on
    outputs: list[str]  # the files to which it is redirected
    ended_by: str


def commands_in(line: str) -> Iterator[Command]:
    words: list[str] = []
    outputs: list[str] = []
    redirection = None
    for token, is_operator in _tokens(line):
        if token in _REDIRECTIONS and is_operator:
            redirection = token
            if words and words[-1].isdigit():  # the 2 of `2>`
                words.pop()
        elif is_operator:
            yield Command(_without_prefixes(words), outputs, token)
            words = []
            outputs = []
            redirection = None
        elif redirection:
            if redirection in _WRITING_REDIRECTIONS:
                outputs.append(token)
            redirection = None
        else:
            words.append(token)


def written_by(line: str, cwd: str | None) -> list[Target]:
    """List the targets of a command line, as absolute paths. `cwd` is None if it is unknown."""
    targets = []
    outer_folders = []
    previous = None
    for command in commands_in(line):
        targets += _resolved(list(map(Target, command.outputs)), cwd)
        targets += _targets_of(command.words, cwd)
        program = next(iter(command.words), "")
        if command.words == ["cd", "-"]:
            cwd, previous = previous, cwd
        elif program == "cd":
            previous = cwd
            cwd = _absolute(next(iter(_operands(command.words)), "~"), cwd)
        elif program in ("pushd", "popd"):
            cwd = None
        if command.ended_by == "(":
            outer_folders.append(cwd)
        elif command.ended_by == ")" and outer_folders:
            cwd = outer_folders.pop()
    return targets


def _tokens(line: str) -> Iterator[tuple[str, bool]]:
    """Yield each word or operator, and whether it is an operator. The last one ends a command."""
    text = _without_here_documents(line).replace("\\\n", "")
    # Whatever a substitution gives is unknown, as a variable's value is.
    text = re.sub(r"\$\([^()]*\)|`[^`]*`", "$_", text)
    text = re.sub(r"""(?m)(?:^|(?<=\s))#[^"'\n]*$""", "", text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        for token in lexer:
            if token and not token.strip(_PUNCTUATION):
                yield from ((operator, True) for operator in _OPERATOR.findall(token))
            else:
                yield token, False
    except ValueError:  # an open quote, since the transcript cuts a long command
        pass
    yield ";", True


def _without_here_documents(line: str) -> str:
    kept = []
    ending = None
    for row in line.split("\n"):
        if ending is None:
            kept.append(row)
            opening = _HERE_DOCUMENT.search(row)
            ending = opening[1] if opening else None
        elif row.strip() == ending:
            ending = None
    return "\n".join(kept)


def _without_prefixes(words: list[str]) -> list[str]:
    for position, word in enumerate(words):
        if word not in _PREFIXES and not _ASSIGNMENT.match(word):
            return words[position:]
    return []


def _operands(command: Sequence[str]) -> list[str]:
    return [word for word in command[1:] if not word.startswith("-")]


def _values_of(command: Sequence[str], options: Sequence[str]) -> list[str]:
    return [command[at + 1] for at, word in enumerate(command[:-1]) if word in options]


def _absolute(name: str, cwd: str | None) -> str | None:
    name = os.path.expanduser(re.sub(r"^\$(?:HOME\b|\{HOME\})", "~", name))
    if not name or "$" in name or "\0" in name or not (cwd or os.path.isabs(name)):
        return None
    return os.path.normpath(os.path.join(cwd or "/", name))


def _resolved(targets: Sequence[Target], cwd: str | None) -> list[Target]:
    resolved = []
    for target in targets:
        if path := _absolute(target.path, cwd):
            resolved.append(target._replace(path=path))
    return resolved


def _targets_of(command: list[str], cwd: str | None) -> list[Target]:
    program = os.path.basename(command[0]) if command else ""
    if program in _SHELLS:
        scripts = _values_of(command, ("-c", "-lc"))
        return written_by(scripts[0], cwd) if scripts else []
    if program == "git":
        return _resolved(_git_targets(command), cwd)
    operands = _operands(command)
    removed = []
    if program in _REMOVE_EVERY_OPERAND:
        removed = operands
    elif program == "mv":
        removed = operands[:-1]
    targets = [Target(name, "remove") for name in removed]
    targets += map(Target, _written_operands(program, command))
    return _resolved(targets, cwd)


def _written_operands(program: str, command: list[str]) -> list[str]:
    operands = _operands(command)
    if program in _WRITE_EVERY_OPERAND:
        return operands
    if program in (*_WRITE_LAST_OPERAND, "mv"):
        return _values_of(command, ("-t",)) or operands[1:][-1:]
    if program in ("chmod", "chown"):
        return operands[1:]
    if program in ("sed", "perl") and any(map(_IN_PLACE.match, command[1:])):
        return operands[1:]
    if program == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    return _values_of(command, _OUTPUT_OPTIONS.get(program, ()))


def _git_targets(command: list[str]) -> list[Target]:
    folder = "."
    words = iter(command[1:])
    verb = ""
    for word in words:
        if word == "-C":
            folder = os.path.join(folder, os.path.expanduser(next(words, "")))
        elif word == "-c":
            next(words, None)
        elif not word.startswith("-"):
            verb = word
            break
    arguments = list(words)
    writes = verb in _GIT_WRITES and not any(word in _GIT_ONLY_LOOKS for word in arguments[:1])
    if verb in ("branch", "tag"):
        writes = any(word in _GIT_CHANGES_A_REF for word in arguments)
    return [Target(folder, "git")] if writes else []
