"""Python: pip, uv, poetry and conda.

`discovery` finds the projects, and makes a `dependencies.PythonEnvironment` for each. That class
draws on:

- `manifests`: what the project declares.
- `installation`: what the user has installed, and whether the tests can use it.
- `install_commands`: the shell commands that create or update an environment.
- `placement`: putting an environment in a job's folder, and activating it. Where the project has
  none of its own, `layers` makes a thin one over the user's Python.
- `builds`: compiled and generated files among the sources, and when they are stale.
- `imports`: which module a failed check could not import.

`environments` reads, finds and copies environments on disk. A `prefix` is an environment's folder,
as in `sys.prefix`, and `sites` are its site-packages folders.
"""

from foreman.checks.ecosystems.base import Ecosystem
from foreman.checks.ecosystems.python import discovery, environments, manifests

ECOSYSTEM = Ecosystem(
    find=discovery.find,
    installed_folders=environments.find_in_checkout,
    manifest_readers={"pyproject.toml": manifests.read_for_install},
    toolchains=(".pyenv", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools"),
    download_caches=(".cache/pip", ".cache/uv", ".cache/pypoetry"),
    install_settings=(
        ".config/pip/pip.conf",
        ".pip/pip.conf",
        "Library/Application Support/pip/pip.conf",
        ".config/pypoetry/config.toml",
        ".config/pypoetry/auth.toml",
        ".config/uv/uv.toml",
    ),
    moved_by={
        ".pyenv": "PYENV_ROOT",
        ".config/pip/pip.conf": "PIP_CONFIG_FILE",
        ".config/uv/uv.toml": "UV_CONFIG_FILE",
        ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR",
    },
    registry_variables=("PIP_", "UV_INDEX", "UV_EXTRA_INDEX", "UV_DEFAULT_INDEX", "POETRY_HTTP_"),
    path_variables=(
        "PYTHONPATH",
        "PIP_CERT",
        "REQUESTS_CA_BUNDLE",
        "PIP_FIND_LINKS",
        "PIP_INDEX_URL",
        "PIP_CONSTRAINT",
        "UV_FIND_LINKS",
    ),
    confined_variables={
        "PIP_CACHE_DIR": "~/.cache/pip",
        "UV_CACHE_DIR": "~/.cache/uv",
        "POETRY_CACHE_DIR": "~/.cache/pypoetry",
        "POETRY_KEYRING_ENABLED": "false",
        "UV_LINK_MODE": "copy",  # through a hard link, a worker could edit the cache
    },
)
