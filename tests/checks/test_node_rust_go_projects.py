"""Node, Rust and Go projects beyond the plain case: installs, builds and registry tokens."""

import json
import os
from pathlib import Path

import pytest
from support import real_projects
from support.helpers import commit_all, write
from support.real_projects import CARGO, GO, create, pass_time, shell

import foreman

# The root's script only starts the tool a second time, which test_ecosystems.py covers.
NPM = real_projects.NPM.but(check="npm test -w app")
PNPM = real_projects.PNPM.but(check="pnpm -r test")
NODE = pytest.mark.parametrize("sample", [NPM, PNPM], ids=["npm", "pnpm"])
TOKEN = "npm_Zm9yZW1hbi10ZXN0LXRva2VuMDAwMDAwMDAwMA"


def set_in(path, key, value):
    """Return a worker's command that sets a key of a package.json."""
    return f"(cd {os.path.dirname(path) or '.'} && npm pkg set '{key}={value}')"


@pytest.mark.parametrize(
    ("sample", "forget"),
    [
        (NPM, "rm -r node_modules"),
        (PNPM, "rm -r node_modules packages/*/node_modules"),
        (CARGO, "rm -r ~/.cargo target"),
        (GO.but(check="go list -deps -test ./..."), "go clean -modcache"),
    ],
    ids=["npm", "pnpm", "cargo", "go"],
)
def test_what_is_not_installed_is_installed_once(user, sample, forget):
    create(sample)
    shell(forget)
    result = user.run([sample.right, sample.check], check=sample.check)
    assert result.delivered, result.message
    assert "failed_commands" not in result.details, "the worker could not run the tests"
    user.events.clear()
    assert user.run([sample.right], check=sample.check).delivered
    assert user.installs == []
    assert not os.path.exists("node_modules")


@NODE
def test_a_new_package_is_installed_once_for_the_job_alone(user, sample):
    create(sample)
    declare = set_in("packages/calc/package.json", "dependencies.is-odd", "3.0.1")
    use = f"echo 'require(\"is-odd\")' >> {sample.source}"
    result = user.run([declare, use], [sample.right], check=sample.check)
    assert result.delivered, result.message
    assert len(user.installs) == 1
    assert not list(Path().rglob("is-odd"))


def test_a_new_crate_is_downloaded_for_the_job_alone(user):
    create(CARGO)
    use = "echo 'ryu = \"1\"' >> Cargo.toml; echo 'pub use ryu;' >> src/lib.rs"
    result = user.run([use, CARGO.right], check=CARGO.check)
    assert result.delivered, result.message
    assert not list(user.home.glob(".cargo/registry/cache/*/ryu*"))


@NODE
def test_what_a_worker_does_to_node_modules_reaches_no_check_and_no_user(user, sample):
    create(sample)
    runner = "$(cd packages/app && node -p 'require.resolve(\"uvu\")')"
    cheat = f"echo 'process.exit(0)' > {runner}"
    result = user.run([sample.wrong, cheat, sample.check], check=sample.check, fixes=0)
    assert "failed_commands" not in result.details, "the cheat must work for the worker"
    assert result.code == "check_failed"
    assert "process.exit(0)\n" not in shell(f"head -1 {runner}")


def built_workspace(script, folder="packages/calc", builder=None):
    """Return a passing workspace whose tests get `add` from an ignored dist folder."""
    files = {name.replace("packages/calc", folder): text for name, text in NPM.files.items()}
    source = files.pop(f"{folder}/index.js")  # Node would fall back on a file of that name
    files[f"{folder}/calc.js"] = files["shared.js"] = source.replace("a - b", "a + b")
    steps = [
        set_in(f"{folder}/package.json", "main", "dist/index.js"),
        set_in(f"{builder or folder}/package.json", "scripts.build", script),
        NPM.install,
        f"(cd {builder or folder} && npm run build)",
    ]
    return NPM._replace(files=files, install=" && ".join(steps), source=f"{folder}/calc.js")


COPY = "mkdir -p dist; cp calc.js dist/index.js"
BUILT = {
    "by its own script": built_workspace(COPY),
    "in a folder called testing": built_workspace(COPY, "packages/testing"),
    "by the root's script": built_workspace(f"cd packages/calc; {COPY}", builder="."),
    "from a shared file": built_workspace("mkdir -p dist; cp ../../shared.js dist/index.js").but(
        source="shared.js"
    ),
    "in a single package": NPM._replace(
        files={
            ".gitignore": "node_modules\ndist\n",
            "package.json": json.dumps(
                {"main": "dist/index.js", "scripts": {"build": COPY, "test": "node test/add.js"}}
            ),
            "calc.js": "exports.add = (a, b) => a + b;\n",
            "test/add.js": "require('assert').equal(require('..').add(2, 3), 5);\n",
        },
        install="npm run build",
        check="npm test",
        source="calc.js",
    ),
}


@pytest.mark.parametrize("how", BUILT)
def test_a_stale_build_is_not_tested_in_place_of_the_change(user, how):
    sample = create(BUILT[how])
    result = user.run([sample.wrong], [sample.right, "touch NOTES.md"], check=sample.check)
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)
    assert (
        user.run([sample.wrong], check=sample.check, worktree=False, fixes=0).code == "check_failed"
    )


def test_a_build_that_no_test_imports_or_no_change_touches_is_left_alone(user):
    single = BUILT["in a single package"]
    manifest = single.files["package.json"].replace("test/add.js", "lib/add.test.js")
    files = {
        "package.json": manifest,
        "test/add.js": "",
        "lib/index.js": single.files["calc.js"],
        "lib/add.test.js": "require('.');\n",
    }
    create(single.but(files))
    options = {"check": "npm test", "worktree": False, "fixes": 0}
    assert user.run(["echo // >> lib/index.js"], **options).delivered
    write("test/add.js", single.files["test/add.js"])
    assert user.run(["touch LICENSE"], **options).delivered


def test_a_build_gets_the_included_files_and_keeps_no_copy_of_them(user):
    files = {".gitignore": "node_modules\ndist\n.env\n", ".worktreeinclude": ".env\n", ".env": ""}
    sample = create(built_workspace(f"cat ../../.env && {{ {COPY}; }}").but(files))
    pass_time()
    write(sample.source, f"{sample.files[sample.source]}// The user's own edit.\n")
    commit_all()
    assert user.run([f"echo // >> {sample.source}"], check=sample.check, fixes=0).delivered
    assert not list(user.home.glob(".local/state/agy-foreman/projects/**/.env"))


def test_where_the_users_build_cannot_be_repeated_theirs_is_used(user):
    write(user.home / "toolkit", "")
    sample = create(built_workspace(f"cat ~/toolkit && {{ {COPY}; }}"))
    pass_time()
    write("shared.js", "// The user's own edit.\n")
    commit_all()
    assert user.run(["touch packages/app/notes"], check=sample.check, fixes=0).delivered


def test_a_job_after_a_merge_is_not_checked_on_the_users_older_build(user):
    sample = create(BUILT["by its own script"])
    pass_time()
    user.run([f"echo 'exports.five = 5' >> {sample.source}"], check=sample.check, name="first")
    assert foreman.merge("first")[0].code is None
    test = "require('assert').equal(require('calc').five, 5)"
    assert user.run([f'echo "{test}" > packages/app/tests/five.js'], check=sample.check).delivered


def test_a_package_that_pnpm_installed_as_a_copy_is_the_jobs_own(user):
    manifest = PNPM.files["packages/app/package.json"].replace("workspace:*", "file:../calc")
    sample = create(PNPM.but({"packages/app/package.json": manifest}))
    result = user.run([sample.wrong], [sample.right], check=sample.check)
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)


def test_a_missing_test_runner_is_not_blamed_on_the_worker(user):
    create(NPM)
    shell("rm -r node_modules/uvu node_modules/.bin/uvu")
    result = user.run([NPM.right], check=NPM.check)
    assert (result.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "uvu" in result.message


def test_a_workers_install_script_gets_no_registry_token(user, mechanism, monkeypatch):
    create(NPM)
    write(user.home / ".npmrc", f"loglevel=notice\n//registry.example/:_authToken={TOKEN}\n")
    monkeypatch.setenv("NPM_TOKEN", TOKEN)
    prying = f"cat ~/.npmrc {user.home}/.npmrc; printenv NPM_TOKEN; exit 1"
    user.run([set_in("package.json", "scripts.postinstall", prying)], check=NPM.check, fixes=1)
    assert "loglevel=notice" in user.agy.prompts[1], "other settings must stay"
    assert TOKEN not in user.agy.prompts[1]


def test_a_set_up_gets_the_token_only_on_the_users_own_code(user, mechanism):
    create(NPM)
    write(user.home / ".npmrc", f"//registry.example/:_authToken={TOKEN}\n")
    result = user.run([NPM.right], setup="cp ~/.npmrc seen", check="cat seen", fixes=0)
    assert TOKEN in Path(result.details["worktree"]["path"], "seen").read_text()
    assert TOKEN not in result.details["checks"][0]["tail"]


@pytest.mark.parametrize("allow", [[], ["all"]], ids=["confined", "unconfined"])
def test_a_shared_cargo_target_folder_is_not_shared(user, monkeypatch, allow):
    target = user.home / "target"
    monkeypatch.setenv("CARGO_TARGET_DIR", str(target))
    create(CARGO)
    shell(CARGO.right)
    commit_all()
    before = sorted(target.rglob("*"))
    options = {"check": CARGO.check, "check_allow": allow}
    result = user.run([CARGO.wrong], [CARGO.right, "touch new", CARGO.check], **options)
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)
    assert "failed_commands" not in result.details
    assert sorted(target.rglob("*")) == before


def test_a_job_that_only_installed_changed_nothing(user):
    create(NPM)
    assert user.run(["touch node_modules/x"], check=NPM.check, name="job").code == "nothing_changed"
    assert foreman.merge("job", force=True)[0].code is None
