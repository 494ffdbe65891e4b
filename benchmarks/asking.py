"""What one headless question costs, beyond agy's own time."""

import shutil
from functools import partial

import foreman
from benchmarks.timing import COMMAND, Figure, Figures, added, execute, prose, scratch_agy

_RIVALS = {"agy-delegate.sh": ["-m", "gemini-3.8-flash-high", "-"], "agy_bridge.sh": []}
_SIZES = {
    "": (300, 2000, _RIVALS),
    ", with 50 KB each way": (50_000, 50_000, _RIVALS),
    # agy-delegate.sh does not finish in minutes with a 5 MB reply.
    ", with 5 MB each way": (5 * 2**20, 5 * 2**20, {}),
}


def questions(repeats: int) -> Figures:
    for size, (prompt_bytes, reply_bytes, rivals) in _SIZES.items():
        with scratch_agy(start_seconds=0.1, think_seconds=1, reply_bytes=reply_bytes) as agy:
            prompt = prose(prompt_bytes)
            calls = {
                # A long prompt travels in a file, so agy alone gets a short one.
                "agy": partial(execute, agy.agy, "--output-format", "json", stdin=prose(300)),
                "command": partial(execute, COMMAND, "ask", "-", stdin=prompt),
                "library": partial(foreman.ask, prompt),
            }
            for rival, arguments in rivals.items():
                if path := shutil.which(rival):
                    calls[rival] = partial(execute, "bash", path, *arguments, stdin=prompt)
            extra = added(calls, repeats)
            yield from (Figure(f"{rival} adds{size}", extra.get(rival)) for rival in rivals)
            yield Figure(f"`ask` adds{size}", extra["command"])
            yield Figure(f"`foreman.ask()` adds{size}", extra["library"])
