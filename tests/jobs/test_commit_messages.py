"""The messages of the commits that hold a job's work."""

from foreman.jobs.commit_messages import commit_message


def test_no_part_of_a_message_can_control_a_terminal():
    text = "x\x1b]0;title\x07\x9b\u202e"
    message = commit_message(text, body=text, job=text, model=None)
    assert message.replace("\n", "").isprintable()
    assert message.startswith("x\\x1b]0;title")
