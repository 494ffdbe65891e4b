"""A thin environment over a Python that the project shares with others, such as pyenv's.

It sees all that is installed there. But its editable installs lead to the job's own folder, and
whatever is installed into it stays in it.
"""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.checks import relocation
from foreman.checks.ecosystems.base import listing, read_manifest
from foreman.checks.ecosystems.python import environments

_DESCRIBE = (
    "import json, site, sys; "
    "print(json.dumps([sys.executable, 'python%d.%d' % sys.version_info[:2], "
    "[site.getusersitepackages(), *site.getsitepackages()], site.getuserbase()]))"
)
_SYSTEM_SCRIPTS = ("pytest", "pytest-3", "py.test", "pip", "pip3")
_SHEBANG = re.compile(r"#!(/\S*python[\w.]*)")


class Interpreter(NamedTuple):
    program: str
    name: str  # such as python3.12
    sites: list[str]
    script_folders: list[str]
    config: str  # for the layer's pyvenv.cfg

    @classmethod
    def of_environment(cls, prefix: str) -> "Interpreter | None":
        sites = environments.site_folders(prefix)
        if not sites:
            return None
        program = os.path.join(prefix, "bin/python")
        config = read_manifest(prefix, environments.CONFIG) or _config_for(program)
        return cls(program, Path(sites[0]).parent.name, sites, [f"{prefix}/bin"], config)

    @classmethod
    def on_path(cls, folder: str) -> "Interpreter | None":
        """Ask `python3`, which may be a shim that chooses by the folder."""
        python = shutil.which("python3")
        if not python:
            return None
        # With -S no .pth file runs, and with -I nothing is imported from the folder.
        argv = [python, "-I", "-S", "-c", _DESCRIBE]
        answer = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        with suppress(ValueError):
            program, name, sites, user_base = json.loads(answer.stdout)
            folders = [f"{user_base}/bin", os.path.dirname(program), "/usr/local/bin"]
            sites = list(filter(os.path.isdir, sites))
            return cls(program, name, sites, folders, _config_for(program))
        return None


def _config_for(program: str) -> str:
    home = os.path.dirname(os.path.realpath(program))
    return f"home = {home}\ninclude-system-site-packages = false\n"


def create(interpreter: Interpreter, target: Path, moves: relocation.Moves) -> None:
    scripts = target / "bin"
    site = target / "lib" / interpreter.name / "site-packages"
    scripts.mkdir(parents=True)
    site.mkdir(parents=True)
    (target / environments.CONFIG).write_text(interpreter.config)
    for name in {"python", "python3", interpreter.name}:
        (scripts / name).symlink_to(os.path.realpath(interpreter.program))
    # Python reads these in the order of their names, and not those in a folder that one adds.
    (site / "zz-shared.pth").write_bytes(os.fsencode("\n".join(interpreter.sites) + "\n"))
    for link in environments.link_files(interpreter.sites):
        text = relocation.read_script(link)
        if text is not None and not link.name.endswith("-nspkg.pth"):
            name = f"zzz-{link.name}" if link.suffix == ".pth" else link.name
            (site / name).write_bytes(os.fsencode(moves.in_text(text)))
    for folder in reversed(interpreter.script_folders):
        _copy_scripts(folder, interpreter, scripts)


def _copy_scripts(folder: str, interpreter: Interpreter, target: Path) -> None:
    """Make the shared Python's scripts run in the layer."""
    names = _SYSTEM_SCRIPTS if folder in ("/usr/bin", "/bin") else listing(folder)
    for name in names:
        text = relocation.read_script(os.path.join(folder, name)) or ""
        shebang = _SHEBANG.match(text)
        if not (shebang and _is_same_python(shebang[1], interpreter.program)):
            continue
        script = target / name
        if not script.is_symlink():
            moved = f"#!{target}/python{text[shebang.end() :]}"
            script.write_bytes(os.fsencode(relocation.with_usable_shebang(moved)))
            script.chmod(0o755)


def _is_same_python(one: str, other: str) -> bool:
    """Environments share their binary, so the folder must agree too."""
    in_same_folder = Path(one).parent.resolve() == Path(other).parent.resolve()
    return in_same_folder and os.path.realpath(one) == os.path.realpath(other)
