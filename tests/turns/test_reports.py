"""The report file that a worker is asked to write."""

import pytest
from support.helpers import SONNET, SONNET_LABEL, cli, launches, refusal, start, until, write

import foreman


def test_a_briefs_own_report_line_sets_the_path_and_that_file_alone_is_granted(agy):
    report = agy.root / "new folder" / "r.md"
    brief = write(agy.root / "brief.md", f"\ufeffDo it.\r\n\r\nREPORT: {report}\r\n")
    assert foreman.run(brief=brief, model=SONNET).report == str(report)
    assert f"write_file({report})" in launches(agy)[0]["settings"]["permissions"]["allow"]
    with pytest.raises(foreman.ForemanError, match="exists already"):
        foreman.run(brief=brief, model=SONNET)
    assert len(agy.prompts) == 1


@pytest.mark.parametrize(
    "path", ["notes.sh", ".ssh/a.md", ".claude/CLAUDE.md", "a/../.gemini/b.md"]
)
def test_a_brief_may_name_only_a_plain_markdown_report(agy, path):
    brief = write("brief.md", f"Do it\n\nREPORT: {agy.home}/{path}\n")
    assert refusal(foreman.run, brief=brief).code == "usage_error"
    assert foreman.run(brief=brief, report="mine.md").report == str(agy.workspace / "mine.md")


def test_a_blocked_report_blocks_and_verify_still_judges_delivery_alone(agy):
    agy.configure(report="## BLOCKED\nNo key.")
    result = foreman.run("x", model=SONNET)
    assert (result.code, result.exit_status) == (
        "worker_blocked",
        15,
    )
    assert "No key" in result.message
    facts = {"conversation": result.conversation_id, "report": result.report, "model": SONNET}
    assert foreman.verify(request=agy.prompts[0], **facts).model.transcript == SONNET_LABEL


def test_a_report_path_is_free_again_once_its_owner_has_died(agy):
    with start("run", "[sim:hang]", "--report", "r.md") as owner:
        until(lambda: agy.prompts)
        assert "is writing" in cli("run", "x", "--report", "r.md").err
        owner.kill()
    assert foreman.run("x", report="r.md").delivered
