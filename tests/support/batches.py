"""Write batch files and read a batch's output."""

import json

from support.helpers import as_lines, write


def batch_file(*lines):
    rows = [json.dumps({"task": line} if isinstance(line, str) else line) for line in lines]
    return write("../tasks.jsonl", "\ufeff" + "\r\n\r\n".join(rows) + "\r\n")


def by_line(ran):
    results = map(json.loads, ran.out.splitlines())
    return sorted(results, key=lambda one: one["details"]["line"])


def backlog(*tasks, name="../tasks.jsonl"):
    return write(name, as_lines({"task": one} if isinstance(one, str) else one for one in tasks))
