"""The commands of a shell line, and the paths that they name for writing.

It knows redirections and the common file commands. What a script or a build writes can't be seen.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

Effect = Literal["write", "remove", "git"]

_HERE_DOCUMENT = r"""(?<!<)<<-? *["'\\]?(?P<delimiter>\w+)"""
_SUBSTITUTION = r"\$\([^()]*\)|`[^`]*`"
_COMMENT = r"""(?m)(?:^|(?<=\s))#[^"'\n]*$"""
_OPERATOR = r"&>>?|>>|>\||>&|<<<|<<|<&|&&|\|\||[();|&<>\n]"
_PUNCTUATION = "();<>|&\n"
_WRITING_REDIRECTIONS = (">", ">>", ">|", "&>", "&>>")
_REDIRECTIONS = (*_WRITING_REDIRECTIONS, ">&", "<&", "<", "<<", "<<<")
_ASSIGNMENT = r"\w+="
_LEADING_HOME = r"^\$(?:HOME\b|\{HOME\})"
# These words may come before a command's program.
_PREFIXES = ("sudo", "env", "command", "time", "nohup", "then", "else", "do", "{", "!")

_SHELLS = ("sh", "bash", "zsh")
_WRITE_EVERY_OPERAND = ("touch", "tee", "mkdir", "truncate")
_WRITE_LAST_OPERAND = ("cp", "install", "ln", "rsync", "mv")
_REMOVE_EVERY_OPERAND = ("rm", "rmdir", "unlink")
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O",), "sort": ("-o",)}
_IN_PLACE_OPTION = r"-[A-Za-z]*i|--in-place"

_GIT_WRITING_SUBCOMMANDS = """add am apply checkout cherry-pick clean commit gc merge mv pull rebase
reset restore revert rm stash switch update-ref""".split()
_GIT_READ_ONLY_ARGUMENTS = ("list", "show", "--check", "--dry-run")
_GIT_REF_CHANGING_OPTIONS = ("-d", "-D", "-f", "-m", "-M", "--delete", "--force")


class Target(NamedTuple):
    """A path that a command changes, and how."""

    path: str
    effect: Effect = "write"  # for "git", the path is the folder in which git runs


class Command(NamedTuple):
    """One simple command of a line."""

    words: list[str]  # from the program on
    outputs: list[str]  # the files to which it is redirected
    ended_by: str  # the operator after it

    @property
    def program(self) -> str:
        """The program as it is written, or "" for a command with no words."""
        if not self.words:
            return ""
        return self.words[0]

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        """The arguments that are not options."""
        return [word for word in self.arguments if not word.startswith("-")]

    def option_values(self, *options: str) -> list[str]:
        """List the word after each use of one of these options."""
        return [value for word, value in pairwise(self.words) if word in options]


def parse_commands(line: str) -> Iterator[Command]:
    """Yield the simple commands of a line, in order."""
    words: list[str] = []
    outputs: list[str] = []
    redirection = None
    for token, is_operator in _tokenize(line):
        if is_operator and token in _REDIRECTIONS:
            redirection = token
            if words and words[-1].isdigit():  # the 2 of `2>`
                words.pop()
        elif is_operator:
            yield Command(_strip_prefixes(words), outputs, ended_by=token)
            words = []
            outputs = []
            redirection = None
        elif redirection:
            if redirection in _WRITING_REDIRECTIONS:
                outputs.append(token)
            redirection = None
        else:
            words.append(token)


def _tokenize(line: str) -> Iterator[tuple[str, bool]]:
    """Yield each word or operator, and whether it is an operator. The last one ends a command."""
    text = _strip_here_documents(line).replace("\\\n", "")
    # The value of a substitution is unknown, as that of a variable is.
    text = re.sub(_SUBSTITUTION, "$_", text)
    text = re.sub(_COMMENT, "", text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        for token in lexer:
            is_punctuation = token != "" and not token.strip(_PUNCTUATION)
            if is_punctuation:
                for operator in re.findall(_OPERATOR, token):
                    yield operator, True
            else:
                yield token, False
    except ValueError:  # an open quote, since the transcript cuts a long command
        pass
    yield ";", True


def _strip_here_documents(line: str) -> str:
    kept = []
    delimiter = None  # of the here-document that we are in
    for row in line.split("\n"):
        if delimiter is None:
            kept.append(row)
            opening = re.search(_HERE_DOCUMENT, row)
            if opening:
                delimiter = opening["delimiter"]
        elif row.strip() == delimiter:
            delimiter = None
    return "\n".join(kept)


def _strip_prefixes(words: list[str]) -> list[str]:
    """Drop the keywords, wrappers and assignments that come before the program."""
    for position, word in enumerate(words):
        if word not in _PREFIXES and not re.match(_ASSIGNMENT, word):
            return words[position:]
    return []


def written_by(line: str, cwd: str | None) -> list[Target]:
    """List the targets of a command line, as absolute paths. `cwd` is None if it is unknown."""
    targets = []
    outer_folders = []  # one for each open subshell
    previous_folder: str | None = None
    for command in parse_commands(line):
        targets += _resolve_targets(command.outputs, "write", cwd)
        targets += _targets_of(command, cwd)

        if command.words == ["cd", "-"]:
            destination = previous_folder
            previous_folder = cwd
            cwd = destination
        elif command.program == "cd":
            previous_folder = cwd
            cwd = _destination_of_cd(command, cwd)
        elif command.program in ("pushd", "popd"):
            cwd = None

        if command.ended_by == "(":
            outer_folders.append(cwd)
        elif command.ended_by == ")" and outer_folders:
            cwd = outer_folders.pop()
    return targets


def _destination_of_cd(command: Command, cwd: str | None) -> str | None:
    if not command.operands:
        return _resolve("~", cwd)
    return _resolve(command.operands[0], cwd)


def _resolve(name: str, cwd: str | None) -> str | None:
    """Return a word as an absolute path, or None if that depends on something unknown."""
    name = os.path.expanduser(re.sub(_LEADING_HOME, "~", name))
    if not name or "$" in name or "\0" in name:
        return None
    if os.path.isabs(name):
        return os.path.normpath(name)
    if not cwd:
        return None
    return os.path.normpath(os.path.join(cwd, name))


def _resolve_targets(names: Sequence[str], effect: Effect, cwd: str | None) -> list[Target]:
    targets = []
    for name in names:
        path = _resolve(name, cwd)
        if path:
            targets.append(Target(path, effect))
    return targets


def _targets_of(command: Command, cwd: str | None) -> list[Target]:
    """List what a command's program changes, apart from its redirections."""
    program = os.path.basename(command.program)
    if program in _SHELLS:
        scripts = command.option_values("-c", "-lc")
        if not scripts:
            return []
        return written_by(scripts[0], cwd)
    if program == "git":
        return _git_targets(command, cwd)
    removed = _resolve_targets(_removed_operands(program, command), "remove", cwd)
    written = _resolve_targets(_written_operands(program, command), "write", cwd)
    return removed + written


def _removed_operands(program: str, command: Command) -> list[str]:
    if program in _REMOVE_EVERY_OPERAND:
        return command.operands
    if program == "mv":
        return command.operands[:-1]
    return []


def _written_operands(program: str, command: Command) -> list[str]:
    operands = command.operands
    # The first operand of most of these is a source, a mode, an owner or a script.
    after_first = operands[1:]
    if program in _WRITE_EVERY_OPERAND:
        return operands
    if program in _WRITE_LAST_OPERAND:
        target_folders = command.option_values("-t")
        if target_folders:
            return target_folders
        return after_first[-1:]
    if program in ("chmod", "chown"):
        return after_first
    if program in ("sed", "perl") and _edits_in_place(command):
        return after_first
    if program == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    if program in _OUTPUT_OPTIONS:
        return command.option_values(*_OUTPUT_OPTIONS[program])
    return []


def _edits_in_place(command: Command) -> bool:
    return any(re.match(_IN_PLACE_OPTION, word) for word in command.arguments)


def _git_targets(command: Command, cwd: str | None) -> list[Target]:
    """List the folder in which a git command runs, if the command changes the repository."""
    folder = "."
    subcommand = ""
    words = iter(command.arguments)
    for word in words:
        if word == "-C":
            value = next(words, "")
            folder = os.path.join(folder, os.path.expanduser(value))
        elif word == "-c":
            next(words, None)  # skip its value
        elif not word.startswith("-"):
            subcommand = word
            break
    if not _git_writes(subcommand, arguments=list(words)):
        return []
    return _resolve_targets([folder], "git", cwd)


def _git_writes(subcommand: str, arguments: list[str]) -> bool:
    if subcommand in ("branch", "tag"):
        return any(word in _GIT_REF_CHANGING_OPTIONS for word in arguments)
    if arguments and arguments[0] in _GIT_READ_ONLY_ARGUMENTS:
        return False
    return subcommand in _GIT_WRITING_SUBCOMMANDS
