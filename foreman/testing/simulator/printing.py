"""Print mode, and the commands that need no model turn."""

from __future__ import annotations

import json
import sys
import time

from .conversation import Conversation
from .model import FOREVER, ModelTurn
from .options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_LOGIN = (
    "Authentication required. Please visit the URL to log in: https://login.invalid/?code=SECRET"
)
_NO_AUTO = "warning: --mode auto is not available for this account; continuing in the default mode."


def _tokens(steps: int) -> dict[str, int]:
    counts = {"input": 1200, "output": 40, "thinking": 10, "cache_read": 300, "total": 1240}
    return {f"{name}_tokens": count * steps for name, count in counts.items()}


def _quota(share: float) -> dict[str, Any]:
    def group(name: str, prefix: str, weekly: float, short: float) -> dict[str, Any]:
        def bucket(window: str, left: float, hours: int) -> dict[str, Any]:
            reset = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + hours * 3600))
            return {
                "id": f"{prefix}-{window}",
                "window": window,
                "remaining_fraction": left,
                "reset_time": reset,
            }

        return {"name": name, "buckets": [bucket("weekly", weekly, 70), bucket("5h", short, 3)]}

    groups = [
        group("Gemini Models", "gemini", 0.82, share),
        group("Claude and GPT models", "3p", 0.64, 0.9),
    ]
    return {"name": "usage", "data": {"groups": groups}}


class Printer:
    def __init__(self, options: Options) -> None:
        self.options, self.scenario = options, options.scenario
        self.format = options.given.get("--output-format", "text")
        self.envelope: dict[str, Any] = {"conversation_id": "", "status": "SUCCESS", "response": ""}
        self.envelope |= {"duration_seconds": 0, "num_turns": 0, "usage": _tokens(0)}
        limit = options.given.get("--print-timeout", "1h")
        self.deadline = (
            time.monotonic() + float(limit[:-1]) * {"s": 1, "m": 60, "h": 3600}[limit[-1]]
        )

    def _event(self, event: str, **fields: Any) -> None:
        if self.format == "stream-json":
            print(json.dumps({"event": event, **fields}), flush=True)

    def _finish(self, status: int = 0, **fields: Any) -> NoReturn:
        self.envelope |= fields
        if error := fields.get("error"):
            self.envelope["status"] = "ERROR"
            print(f"error: {error}", file=sys.stderr)
        self._event("result", result=self.envelope)
        if self.format != "stream-json":
            print(json.dumps(self.envelope) if self.format == "json" else self.envelope["response"])
        self.scenario.moment("finished")
        if "never_exits" in self.scenario.faults:
            sys.stdout.flush()
            time.sleep(FOREVER)
        sys.exit(status)

    def run(self) -> None:
        faults = self.scenario.faults
        if "login_prompt" in faults:
            print(_LOGIN, file=sys.stderr, flush=True)
        if faults & {"login_prompt", "stuck_splash"}:
            time.sleep(FOREVER)
        while "endless_output" in faults:
            print("y" * 65535)
        if "signed_out" in faults:
            print(_LOGIN, file=sys.stderr)
            self._finish(1, error="authentication failed or timed out")
        if self.options.complaint:
            self._finish(1, error=f"invalid model selection: {self.options.complaint}")
        if self.options.given.get("--mode") == "auto":
            print(_NO_AUTO, file=sys.stderr, flush=True)
        prompt = self.options.given.get("-p")
        if prompt is None:
            prompt = sys.stdin.buffer.read().decode()
        if not prompt:
            time.sleep(FOREVER)
        commands = "--disable-slash-commands" not in self.options.given
        if prompt == "/usage" and commands and self.scenario.at_least("1.1.11"):
            if self.scenario.usage is not None:
                print(self.scenario.usage)
                return
            turns = self.scenario.quota_turns
            self._finish(command=_quota(self.scenario.quota()[0] / turns if turns else 1))
        self.options.log_start()  # only now: the prompt is read before the backend starts
        self.options.sign_in()
        if prompt == "/config" and commands:
            self._finish(command={"name": "config", "data": self.options.settings})
        self.scenario.record("prompt", text=prompt)
        if "print_fails" in faults:
            self._finish(3, error="Agent execution terminated due to error.")
        self._converse(prompt)

    def _converse(self, prompt: str) -> None:
        talk = Conversation(self.options)
        if talk.warning:
            print(talk.warning, file=sys.stderr)
        turn = ModelTurn(talk, prompt)
        for kind, *facts in turn.play():
            if not self.envelope["conversation_id"]:
                self._event(
                    "init",
                    conversation_id=talk.id,
                    init={"model": self.options.given.get("--model")},
                )
            self.envelope |= {
                "conversation_id": talk.id,
                "num_turns": talk.turns,
                "duration_seconds": 0.1,
            }
            if kind == "task" and (
                not self.scenario.at_least("1.5.0") or "kills_tasks" in turn.faults
            ):
                print("terminating 1 background task(s) on exit", file=sys.stderr)
                break
            if kind in ("think", "task"):
                self._wait(facts[-1], ignore_limit="hang" in turn.faults)
            elif kind == "say":
                self._said(talk, facts[0] + "\n")
            elif kind == "denied":
                self._deny(facts[0])
            elif kind == "error":
                self._finish(3, error=facts[0])
            elif kind == "exit":
                sys.exit(facts[0])
        if "canceled" in turn.faults:
            self.envelope["status"] = "CANCELED"
        self.envelope["usage"] = _tokens(talk.turns)  # cumulative over a resumed conversation
        if "quiet_kill" in turn.faults:
            print("terminating 1 background task(s) on exit", file=sys.stderr)
        if "sticky_error" in turn.faults:
            self._finish(3, error="The model is currently unreachable.")
        if "--json-schema" in self.options.given:
            self._structure(talk)
        if "late_timeout" in turn.faults:  # the reply is cut, and looks whole in the transcript
            self.envelope["finished_reason"] = "print_timeout"
        if turn.tool_error and "tool_error_status" in turn.faults:
            self._finish(error=turn.tool_error)
        self._finish()

    def _said(self, talk: Conversation, text: str) -> None:
        self.envelope["response"] += text
        update = {"conversation_id": talk.id, "step_index": talk.step - 1, "state": "DONE"}
        update |= {"step_type": "agent_response", "text_delta": text, "usage": _tokens(1)}
        self._event("step_update", step_update=update)

    def _structure(self, talk: Conversation) -> None:
        if "structured" in self.scenario.faults:  # agy prompts itself, as in the recorded stream
            talk.prompt("Call the finish tool with the result.", set())
            talk.respond(tool_calls=[{"name": "finish", "args": {}}])
            self.envelope["structured_output"] = json.loads(self.scenario.reply or "{}")

    def _deny(self, action: str) -> None:
        self.envelope["denied_actions"] = [{"action": action, "display_name": action.title()}]
        if not self.envelope["response"]:
            notice = (
                f'a tool required the "{action}" permission that headless mode cannot prompt for'
            )
            print(f"jetski: no output produced — {notice}, so it was auto-denied.", file=sys.stderr)

    def _wait(self, seconds: float, ignore_limit: bool) -> None:
        left = self.deadline - time.monotonic()
        if "early_timeout" in self.scenario.faults and seconds:
            left, self.envelope["response"] = 0, "Half an ans"
        time.sleep(seconds if ignore_limit else max(min(seconds, left), 0))
        if seconds <= left:
            return
        if self.scenario.at_least("1.4.11"):
            self.envelope["finished_reason"] = "print_timeout"
        if self.scenario.at_least("1.5.0"):
            self._finish(3, error="print timeout after 5s with the turn still in progress")
        print(
            "[agy] print timeout after 5s with turn in progress; returning partial output",
            file=sys.stderr,
        )
        self._finish()
