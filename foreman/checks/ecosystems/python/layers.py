"""A thin environment over a Python that the project shares with others, such as pyenv's.

This layer sees all that is installed there. But its editable installs lead to the job's own folder,
and whatever is installed into it stays in it.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from foreman.checks import relocation
from foreman.checks.ecosystems.base import list_folder, read_manifest
from foreman.checks.ecosystems.python import environments

_DESCRIBE_SCRIPT = (
    "import json, site, sys; "
    "print(json.dumps([sys.executable, 'python%d.%d' % sys.version_info[:2], "
    "[site.getusersitepackages(), *site.getsitepackages()], site.getuserbase()]))"
)
_SYSTEM_FOLDERS = ("/usr/bin", "/bin")
_SYSTEM_SCRIPTS = ("pytest", "pytest-3", "py.test", "pip", "pip3")
_PYTHON_SHEBANG = r"#!(/\S*python[\w.]*)"


class Interpreter(NamedTuple):
    """A Python that a layer can be made over."""

    program: str
    name: str  # such as python3.12
    sites: list[str]
    script_folders: list[str]
    config: str  # for the layer's pyvenv.cfg

    @classmethod
    def of_environment(cls, prefix: str) -> "Interpreter | None":
        """Describe an environment's Python, without running it."""
        sites = environments.site_folders(prefix)
        if not sites:
            return None
        program = os.path.join(prefix, "bin/python")
        config = read_manifest(prefix, environments.CONFIG)
        if not config:
            config = _default_config(program)
        return cls(
            program=program,
            name=Path(sites[0]).parent.name,
            sites=sites,
            script_folders=[f"{prefix}/bin"],
            config=config,
        )

    @classmethod
    def on_path(cls, folder: str) -> "Interpreter | None":
        """Ask `python3` to describe itself. It may be a shim that chooses by the folder."""
        python = shutil.which("python3")
        if not python:
            return None
        # With -S no .pth file runs, and with -I nothing is imported from the folder.
        argv = [python, "-I", "-S", "-c", _DESCRIBE_SCRIPT]
        process = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        try:
            program, name, sites, user_base = json.loads(process.stdout)
        except ValueError:
            return None
        return cls(
            program=program,
            name=name,
            sites=[site for site in sites if os.path.isdir(site)],
            script_folders=[f"{user_base}/bin", os.path.dirname(program), "/usr/local/bin"],
            config=_default_config(program),
        )


def _default_config(program: str) -> str:
    home = os.path.dirname(os.path.realpath(program))
    return f"home = {home}\ninclude-system-site-packages = false\n"


def create(interpreter: Interpreter, target: Path, moves: relocation.Moves) -> None:
    """Make a layer at `target`, whose editable installs lead where `moves` says."""
    scripts = target / "bin"
    site = target / "lib" / interpreter.name / "site-packages"
    scripts.mkdir(parents=True)
    site.mkdir(parents=True)
    (target / environments.CONFIG).write_text(interpreter.config)
    for name in {"python", "python3", interpreter.name}:
        (scripts / name).symlink_to(os.path.realpath(interpreter.program))

    _link_packages(interpreter, site, moves)
    for folder in reversed(interpreter.script_folders):  # so the first one wins
        _copy_scripts(folder, interpreter, scripts)


def _link_packages(interpreter: Interpreter, site: Path, moves: relocation.Moves) -> None:
    """Put the shared Python's packages on the layer's import path.

    Python reads .pth files in the order of their names, hence the z's. It does not read those in a
    folder that one of them adds, so we copy them.
    """
    shared_sites = "\n".join(interpreter.sites) + "\n"
    (site / "zz-shared.pth").write_bytes(os.fsencode(shared_sites))
    for link in environments.link_files(interpreter.sites):
        text = relocation.read_script(link)
        if text is None or link.name.endswith("-nspkg.pth"):
            continue
        name = link.name
        if link.suffix == ".pth":
            name = f"zzz-{name}"
        (site / name).write_bytes(os.fsencode(moves.in_text(text)))


def _copy_scripts(folder: str, interpreter: Interpreter, target: Path) -> None:
    """Make the shared Python's scripts run in the layer."""
    names = _SYSTEM_SCRIPTS if folder in _SYSTEM_FOLDERS else list_folder(folder)
    for name in names:
        text = relocation.read_script(os.path.join(folder, name)) or ""
        shebang = re.match(_PYTHON_SHEBANG, text)
        if not shebang or not _is_same_python(shebang[1], interpreter.program):
            continue
        script = target / name
        if script.is_symlink():
            continue
        body = text[shebang.end() :]
        new_text = relocation.with_usable_shebang(f"#!{target}/python{body}")
        script.write_bytes(os.fsencode(new_text))
        script.chmod(0o755)


def _is_same_python(first: str, second: str) -> bool:
    """Compare two Pythons. Environments share their binary, so the folder must agree too."""
    if Path(first).parent.resolve() != Path(second).parent.resolve():
        return False
    return os.path.realpath(first) == os.path.realpath(second)
