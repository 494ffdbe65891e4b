"""No mix of commands, edits, `git gc` and kills loses a file or lands a wrong one.

Real git and the whole library take part, with the simulated agy.
"""

import itertools
import os
import subprocess
import tempfile
from contextlib import ExitStack, chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, Phase, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support.helpers import execute, git, make_repository, write
from support.kills import FragileFiles, die_at_git, is_killed
from support.worktrees import collect_garbage

import foreman
from foreman.ledger.store import Ledger
from foreman.system import paths, trees
from foreman.testing import Sandbox

FILES = ["a.txt", "folder/b.txt", "fragile.txt", "z.txt"]
IGNORED_FILES = ["local.cfg", "out/data"]
SETTLE_CONFLICTS = (
    "git grep --untracked -lz '^<<<<<<<' | xargs -0 sed -i.orig '/^[<=>]\\{7\\}/d'; "
    "find . -name '*.orig' -delete -o -name '*.CONFLICT' -delete"
)
HABITS = ["true", "git add -A; git commit -qm Work", "git add -A; git commit -qm W; git merge main"]
HALFWAY = "while git writes a file"

written_files = st.lists(st.sampled_from(FILES + IGNORED_FILES), min_size=1, max_size=3)
picks = st.integers(0, 3)


def kills(moments, *critical):
    """Choose no kill, any moment, or one of the critical ones, which would else be rare."""
    anywhere = st.sampled_from(range(moments))
    return st.one_of(st.none(), anywhere, st.sampled_from([HALFWAY, *critical]))


merge_kills = kills(90, "merge")


@dataclass
class Job:
    name: str
    latest: dict = field(default_factory=dict)  # by path, the last text that its worker wrote
    rewritten: bool = False  # a conflict may have been settled in its files since
    borrowed: set = field(default_factory=set)  # the user's uncommitted files that it was given
    may_settle: set = field(default_factory=set)  # those that its own merge may have marked


class Accidents(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        root = tempfile.mkdtemp()
        self.cleanup.callback(trees.remove, root)
        self.agy = Sandbox(Path(root))
        self.cleanup.enter_context(mock.patch.dict(os.environ, self.agy.environment))
        self.cleanup.enter_context(chdir(self.agy.workspace))
        ignore = {".gitignore": "local*\nout/\n"}
        make_repository(ignore | {name: f"{name} at first\n" for name in FILES[:3]})
        self.fragile = FragileFiles(self.agy.root)
        self.numbers = itertools.count()
        self.jobs = []
        self.users_latest = {}
        self.uncommitted = set()
        self.restored_branches = {}

    def teardown(self):
        with self.cleanup:
            foreman.recover()

    def new_text(self):
        return f"text {next(self.numbers)}.\n"

    def stored(self, job):
        with Ledger() as ledger:
            return next((one for one in ledger.jobs.newest(None) if one.name == job.name), None)

    def pick(self, number):
        """Choose a job, and mostly an open one."""
        stored = [(job, self.stored(job)) for job in reversed(self.jobs)]
        candidates = [job for job, row in stored if row and row.open_worktree]
        candidates.append(self.jobs[number % len(self.jobs)])
        return candidates[number % len(candidates)]

    def attempt(self, kill, call, *arguments, **options):
        def doomed():
            if kill == HALFWAY:
                self.fragile.kill_git_and_this_process()
            elif isinstance(kill, str):
                die_at_git(after=kill)
            else:
                die_at_git(moment=kill)
            with suppress(foreman.ForemanError):  # a refusal loses nothing
                call(*arguments, **options)

        was_killed = is_killed(doomed)
        self.fragile.work_again()
        event(f"{call.__name__} was {'killed' if was_killed else 'not killed'}")
        return not was_killed

    def take_turn(self, job, kill, names, before=(), after=(), **options):
        texts = {name: self.new_text() for name in names}
        writing = [f"mkdir -p folder out; printf '{text}' > {name}" for name, text in texts.items()]
        self.agy.configure(script=[[*before, *writing, *after]] * 100)
        task = self.new_text().strip()
        self.attempt(kill, foreman.run, task, fixes=0, **options)
        if any(task in prompt for prompt in self.agy.prompts):
            job.latest |= texts

    # What agy-foreman is asked to do

    @initialize(names=written_files)
    def start(self, names):
        """Begin with a job that fits the user's branch, and one that conflicts with it."""
        self.run(FILES[:1], HABITS[0], check=None, kill=None)
        self.edit(FILES[0], commits=True)
        self.edit("fragile.txt", commits=True)
        self.run([*FILES[:3], *names], HABITS[0], check=None, kill=None)

    @rule(
        names=written_files,
        habit=st.sampled_from(HABITS[:2]),
        check=st.sampled_from([None, "true"]),
        kill=kills(110),
    )
    def run(self, names, habit, check, kill):
        job = Job(f"job{next(self.numbers)}", borrowed=set(self.uncommitted))
        self.jobs.append(job)
        self.take_turn(job, kill, names, after=[habit], name=job.name, worktree=True, check=check)

    @rule(pick=picks, names=written_files, habit=st.sampled_from(HABITS), kill=kills(70))
    def follow_up(self, pick, names, habit, kill):
        job = self.pick(pick)
        if "merge" in habit:
            job.rewritten = True
            job.may_settle |= job.borrowed
        self.take_turn(job, kill, names, after=[habit], resume=job.name)

    @rule(pick=picks, settles=st.booleans(), kill=kills(120, "checkout-index"))
    def rebase_and_merge(self, pick, settles, kill):
        self.rebase(pick, settles, kill)
        self.nothing_is_lost()
        self.merge(pick, kill=None)

    @rule(pick=picks, names=written_files, kill=merge_kills)
    def merge_and_follow_up_and_merge(self, pick, names, kill):
        self.merge(pick, kill)
        self.nothing_is_lost()
        self.follow_up(pick, names, HABITS[0], kill=None)
        self.merge(pick, kill=None)

    @rule(pick=picks, settles=st.booleans(), kill=kills(120, "checkout-index"))
    def rebase(self, pick, settles, kill):
        job = self.pick(pick)
        job.rewritten = True
        job.borrowed |= self.uncommitted
        work = SETTLE_CONFLICTS if settles else "true"
        self.take_turn(job, kill, [], before=[work], resume=job.name, rebase=True)

    @rule(pick=picks, kill=kills(20))
    def diff(self, pick, kill):
        self.attempt(kill, foreman.diff, self.pick(pick).name)

    @rule(pick=picks, kill=merge_kills)
    def merge(self, pick, kill):
        job = self.pick(pick)
        before = self.stored(job)
        tip = git("rev-parse", "main").strip()
        has_ended = self.attempt(kill, foreman.merge, job.name, force=True)
        landed = git("diff", "--name-only", tip, "main").split()
        assert set(landed) <= job.may_settle.union(job.latest) - set(IGNORED_FILES)
        if not before or not before.open_worktree:
            return
        if has_ended:
            status = git("status", "--porcelain", "-uall").splitlines()
            assert {line[3:] for line in status} == self.uncommitted
        if self.stored(job).state != "merged":
            return
        event("a job was merged")
        for name, text in job.latest.items():
            if name in FILES and not job.rewritten:
                assert git("log", "--format=%h", "-S", text, "main"), f"{text} has not landed"

    @rule(pick=picks, kill=kills(40))
    def discard(self, pick, kill):
        self.attempt(kill, foreman.discard, self.pick(pick).name)

    @rule(kill=kills(40))
    def prune(self, kill):
        finished = [job for job in self.jobs if self.stored(job) and self.stored(job).is_finished]
        self.attempt(kill, foreman.prune, 0)
        for job in finished:  # the saved copies of its ignored files are a backup
            job.latest = {name: text for name, text in job.latest.items() if name in FILES}

    # What the user does

    @rule()
    def gc(self):
        self.recover_if_git_is_locked()
        collect_garbage()

    @rule(name=st.sampled_from(FILES + IGNORED_FILES), commits=st.booleans())
    def edit(self, name, commits):
        self.users_latest[name] = self.new_text()
        write(name, self.users_latest[name])
        if name in FILES:
            self.uncommitted.add(name)
        if commits and self.uncommitted:
            self.commit()

    @precondition(lambda self: self.uncommitted)
    @rule()
    def commit(self):
        self.recover_if_git_is_locked()
        git("add", *self.uncommitted)
        git("commit", "-qm", "Mine", *self.uncommitted)
        self.uncommitted = set()

    @rule(pick=picks)
    def restore_a_branch_and_commit_on_it(self, pick):
        stored = self.stored(self.jobs[pick % len(self.jobs)])
        if not stored or not stored.is_finished:
            return
        branch = stored.worktree.branch
        backup = f"refs/agy-foreman/{stored.worktree.id}"
        commit = git("commit-tree", "-p", backup, "-m", self.new_text(), f"{backup}^{{tree}}")
        git("branch", "-f", branch, commit.strip())
        self.restored_branches[branch] = commit

    def recover_if_git_is_locked(self):
        if os.path.exists(".git/index.lock"):
            foreman.recover()

    # What must hold after each step

    @invariant()
    def nothing_is_lost(self):
        for name in self.uncommitted | set(IGNORED_FILES).intersection(self.users_latest):
            assert Path(name).read_text() == self.users_latest[name]
        for branch, commit in self.restored_branches.items():
            assert git("rev-parse", branch) == commit

        texts = list(self.users_latest.values())
        for job in self.jobs:
            texts += job.latest.values()
        kept = in_folders() | in_history(".git")
        if not kept.issuperset(texts):  # a worker's own commits count too
            for git_dir in paths.state_dir().glob("repositories/*"):
                kept |= in_history(git_dir)
        assert kept.issuperset(texts)

    @invariant()
    def main_holds_no_conflict_marker(self):
        assert execute(["git", "grep", "-E", "^(<{7}|={7}|>{7})", "main"]).out == ""


def in_folders():
    state = paths.state_dir()
    found = [*map(Path, FILES + IGNORED_FILES), *state.glob("saved/**/*")]
    found += [path for path in state.glob("worktrees/**/*") if ".removed" not in str(path)]
    return {path.read_text() for path in found if path.is_file()}


def in_history(git_dir):
    """Return the texts of the files that a ref leads to."""
    command = ["git", f"--git-dir={git_dir}"]
    listing = [*command, "rev-list", "--objects", "--no-object-names", "--ignore-missing", "--all"]
    objects = subprocess.run(listing, capture_output=True).stdout
    batch = subprocess.run([*command, "cat-file", "--batch"], input=objects, capture_output=True)
    lines = batch.stdout.decode(errors="replace").split("\n")
    texts = set()
    for header, first_line in itertools.pairwise(lines):
        if header.endswith(f" blob {len(first_line) + 1}"):
            texts.add(f"{first_line}\n")
    return texts


TestAccidents = Accidents.TestCase
TestAccidents.settings = settings(
    max_examples=int(os.environ.get("ACCIDENT_RUNS", "12")),
    stateful_step_count=int(os.environ.get("ACCIDENT_STEPS", "8")),
    phases=[Phase.generate],  # each step starts processes, so shrinking would take hours
    suppress_health_check=list(HealthCheck),
)
