"""Node: npm, pnpm, Yarn and Bun.

- `packages` reads package.json files: a package, its workspace and its package manager.
- `dependencies` finds the workspaces, and copies or installs their `node_modules`.
- `builds` knows the ignored output that tests import, such as `dist`, and when it is stale.
"""

from foreman.checks.ecosystems.base import Ecosystem
from foreman.checks.ecosystems.node import dependencies, packages

ECOSYSTEM = Ecosystem(
    find=dependencies.find,
    installed_folders=dependencies.installed_folders,
    manifest_readers={"package.json": packages.read_for_install},
    toolchains=(
        ".nvm/versions",
        ".volta",
        ".nodenv",
        ".local/share/fnm",
        ".bun/bin",
        ".deno/bin",
        ".local/share/pnpm/.tools",
        ".cache/node/corepack",
        ".cache/ms-playwright",
        ".cache/puppeteer",
        "Library/Caches/ms-playwright",
    ),
    download_caches=(".npm", ".pnpm-store"),
    install_settings=(".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc"),
    moved_by={".npmrc": "NPM_CONFIG_USERCONFIG", ".volta": "VOLTA_HOME"},
    registry_variables=("NPM_", "npm_config_", "NODE_AUTH_TOKEN", "YARN_NPM_"),
    path_variables=("NODE_PATH", "NODE_EXTRA_CA_CERTS", "PLAYWRIGHT_BROWSERS_PATH"),
    confined_variables={"npm_config_cache": "~/.npm", "npm_config_update_notifier": "false"},
)
