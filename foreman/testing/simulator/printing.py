"""Print mode, and the commands that need no model turn."""

from __future__ import annotations

import json
import sys
import time

from . import events
from .conversation import Conversation
from .model import ModelTurn
from .options import Options
from .scenario import FOREVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_LOGIN = (
    "Authentication required. Please visit the URL to log in: https://login.invalid/?code=SECRET"
)
_NO_AUTO = "warning: --mode auto is not available for this account; continuing in the default mode."
_KILLED_TASK = "terminating 1 background task(s) on exit"
_OLD_TIMEOUT = "[agy] print timeout after 5s with turn in progress; returning partial output"
_SECONDS_BY_UNIT = {"s": 1, "m": 60, "h": 3600}
_TOKENS_PER_STEP = {"input": 1200, "output": 40, "thinking": 10, "cache_read": 300, "total": 1240}
_EXIT_NOT_STARTED = 1
_EXIT_TURN_FAILED = 3


def _token_usage(steps: int) -> dict[str, int]:
    return {f"{kind}_tokens": count * steps for kind, count in _TOKENS_PER_STEP.items()}


def _parse_duration(text: str) -> float:
    number = text[:-1]
    unit = text[-1]
    return float(number) * _SECONDS_BY_UNIT[unit]


def _quota_bucket(prefix: str, window: str, share_left: float, hours_left: int) -> dict[str, Any]:
    reset = time.gmtime(time.time() + hours_left * 3600)
    return {
        "id": f"{prefix}-{window}",
        "window": window,
        "remaining_fraction": share_left,
        "reset_time": time.strftime("%Y-%m-%dT%H:%M:%SZ", reset),
    }


def _usage_report(gemini_share: float) -> dict[str, Any]:
    """Return the answer to /usage. Only Gemini's five-hour window follows the scenario."""
    gemini_buckets = [
        _quota_bucket("gemini", "weekly", share_left=0.82, hours_left=70),
        _quota_bucket("gemini", "5h", share_left=gemini_share, hours_left=3),
    ]
    other_buckets = [
        _quota_bucket("3p", "weekly", share_left=0.64, hours_left=70),
        _quota_bucket("3p", "5h", share_left=0.9, hours_left=3),
    ]
    groups = [
        {"name": "Gemini Models", "buckets": gemini_buckets},
        {"name": "Claude and GPT models", "buckets": other_buckets},
    ]
    return {"name": "usage", "data": {"groups": groups}}


class Printer:
    """One run of agy in print mode. `envelope` is the result that it prints at the end."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.scenario = options.scenario
        self.format = options.flags.get("--output-format", "text")
        self.envelope: dict[str, Any] = {
            "conversation_id": "",
            "status": "SUCCESS",
            "response": "",
            "duration_seconds": 0,
            "num_turns": 0,
            "usage": _token_usage(steps=0),
        }
        timeout = _parse_duration(options.flags.get("--print-timeout", "1h"))
        self.deadline = time.monotonic() + timeout

    def run(self) -> None:
        """Answer one prompt or slash command."""
        self._start()
        prompt = self._read_prompt()
        has_commands = "--disable-slash-commands" not in self.options.flags
        if prompt == "/usage" and has_commands and self.scenario.is_at_least("1.1.11"):
            self._print_usage()
            return

        self.options.log_start()  # only now: the prompt is read before the backend starts
        self.options.sign_in()
        if prompt == "/config" and has_commands:
            self.envelope["command"] = {"name": "config", "data": self.options.settings}
            self._finish()
        self.scenario.record("prompt", text=prompt)
        if "print_fails" in self.scenario.faults:
            self._fail("Agent execution terminated due to error.", _EXIT_TURN_FAILED)

        conversation = Conversation(self.options)
        if conversation.warning:
            print(conversation.warning, file=sys.stderr)
        turn = ModelTurn(conversation, prompt)
        self._play(turn, conversation)
        self._finish_turn(turn, conversation)

    def _start(self) -> None:
        """Play whatever goes wrong before the prompt is read."""
        faults = self.scenario.faults
        if "login_prompt" in faults:
            print(_LOGIN, file=sys.stderr, flush=True)
        if faults & {"login_prompt", "stuck_splash"}:
            time.sleep(FOREVER)
        while "endless_output" in faults:
            print("y" * 65535)
        if "signed_out" in faults:
            print(_LOGIN, file=sys.stderr)
            self._fail("authentication failed or timed out", _EXIT_NOT_STARTED)
        if self.options.model_error:
            self._fail(f"invalid model selection: {self.options.model_error}", _EXIT_NOT_STARTED)
        if self.options.flags.get("--mode") == "auto":
            print(_NO_AUTO, file=sys.stderr, flush=True)

    def _read_prompt(self) -> str:
        prompt = self.options.flags.get("-p")
        if prompt is None:
            prompt = sys.stdin.buffer.read().decode()
        if not prompt:
            time.sleep(FOREVER)
        return prompt

    def _print_usage(self) -> None:
        if self.scenario.usage is not None:
            print(self.scenario.usage)
            return
        self.envelope["command"] = _usage_report(self.scenario.quota_share())
        self._finish()

    def _play(self, turn: ModelTurn, conversation: Conversation) -> None:
        """Play a turn's events. Nobody can be asked here, so every question is declined."""
        for event in turn.play():
            if not self.envelope["conversation_id"]:
                init = {"model": self.options.flags.get("--model")}
                self._stream("init", conversation_id=conversation.id, init=init)
            self.envelope["conversation_id"] = conversation.id
            self.envelope["num_turns"] = conversation.turns
            self.envelope["duration_seconds"] = 0.1

            if isinstance(event, events.AwaitTask) and self._kills_tasks(turn):
                print(_KILLED_TASK, file=sys.stderr)
                return
            if isinstance(event, events.Think | events.AwaitTask):
                self._wait(event.seconds, ignore_timeout="hang" in turn.faults)
            elif isinstance(event, events.Say):
                self._add_response(conversation, event.text + "\n")
            elif isinstance(event, events.Deny):
                self._add_denial(event.action)
            elif isinstance(event, events.Fail):
                self._fail(event.message, _EXIT_TURN_FAILED)
            elif isinstance(event, events.Exit):
                sys.exit(event.status)

    def _kills_tasks(self, turn: ModelTurn) -> bool:
        return "kills_tasks" in turn.faults or not self.scenario.is_at_least("1.5.0")

    def _finish_turn(self, turn: ModelTurn, conversation: Conversation) -> NoReturn:
        if "canceled" in turn.faults:
            self.envelope["status"] = "CANCELED"
        # The usage is cumulative over a resumed conversation.
        self.envelope["usage"] = _token_usage(steps=conversation.turns)
        if "quiet_kill" in turn.faults:
            print(_KILLED_TASK, file=sys.stderr)
        if "sticky_error" in turn.faults:
            self._fail("The model is currently unreachable.", _EXIT_TURN_FAILED)
        if "--json-schema" in self.options.flags and "structured" in self.scenario.faults:
            self._add_structured_output(conversation)
        if "late_timeout" in turn.faults:  # the reply is cut, and looks whole in the transcript
            self.envelope["finished_reason"] = "print_timeout"
        if turn.tool_error and "tool_error_status" in turn.faults:
            self._fail(turn.tool_error, exit_status=0)
        self._finish()

    def _add_response(self, conversation: Conversation, text: str) -> None:
        self.envelope["response"] += text
        update = {
            "conversation_id": conversation.id,
            "step_index": conversation.step - 1,
            "state": "DONE",
            "step_type": "agent_response",
            "text_delta": text,
            "usage": _token_usage(steps=1),
        }
        self._stream("step_update", step_update=update)

    def _add_structured_output(self, conversation: Conversation) -> None:
        # agy prompts itself, as in the recorded stream.
        conversation.write_request("Call the finish tool with the result.", faults=set())
        conversation.write_tool_call("finish", {})
        self.envelope["structured_output"] = json.loads(self.scenario.reply or "{}")

    def _add_denial(self, action: str) -> None:
        self.envelope["denied_actions"] = [{"action": action, "display_name": action.title()}]
        if not self.envelope["response"]:
            notice = (
                f'jetski: no output produced — a tool required the "{action}" permission '
                "that headless mode cannot prompt for, so it was auto-denied."
            )
            print(notice, file=sys.stderr)

    def _wait(self, seconds: float, ignore_timeout: bool) -> None:
        seconds_left = self.deadline - time.monotonic()
        if "early_timeout" in self.scenario.faults and seconds:
            seconds_left = 0
            self.envelope["response"] = "Half an ans"
        if ignore_timeout:
            time.sleep(seconds)
        else:
            time.sleep(max(min(seconds, seconds_left), 0))
        if seconds > seconds_left:
            self._time_out()

    def _time_out(self) -> NoReturn:
        if self.scenario.is_at_least("1.4.11"):
            self.envelope["finished_reason"] = "print_timeout"
        if self.scenario.is_at_least("1.5.0"):
            self._fail("print timeout after 5s with the turn still in progress", _EXIT_TURN_FAILED)
        print(_OLD_TIMEOUT, file=sys.stderr)
        self._finish()

    def _stream(self, event: str, **fields: Any) -> None:
        if self.format == "stream-json":
            print(json.dumps({"event": event, **fields}), flush=True)

    def _fail(self, error: str, exit_status: int) -> NoReturn:
        self.envelope["status"] = "ERROR"
        self.envelope["error"] = error
        print(f"error: {error}", file=sys.stderr)
        self._finish(exit_status)

    def _finish(self, exit_status: int = 0) -> NoReturn:
        """Print the result, and exit."""
        if self.format == "stream-json":
            self._stream("result", result=self.envelope)
        elif self.format == "json":
            print(json.dumps(self.envelope))
        else:
            print(self.envelope["response"])
        self.scenario.record_moment("finished")
        if "never_exits" in self.scenario.faults:
            sys.stdout.flush()
            time.sleep(FOREVER)
        sys.exit(exit_status)
