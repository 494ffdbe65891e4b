"""Has Google's SDK write one real transcript, against a scripted model on loopback.

Run it in a network namespace of its own, with the job as JSON on stdin.
"""

import asyncio
import fcntl
import json
import socket
import struct
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.antigravity import Agent, LocalAgentConfig, types
from google.antigravity.hooks import policy

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Model(BaseHTTPRequestHandler):
    """Each entry of `script` is an HTTP status, a Gemini part, or {"stall": part}."""

    script = []

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        entry = self.script.pop(0) if self.script else 400
        self.send_response(entry if isinstance(entry, int) else 200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if isinstance(entry, int):
            self.wfile.write(json.dumps({"error": {"code": entry, "message": "no"}}).encode())
            return
        candidate = {"content": {"role": "model", "parts": [entry.get("stall", entry)]}}
        candidate |= {} if "stall" in entry else {"finishReason": "STOP"}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 12}
        event = json.dumps({"candidates": [candidate], "usageMetadata": usage})
        self.wfile.write(f"data: {event}\n\n".encode())
        if "stall" in entry:
            threading.Event().wait()

    def log_message(self, *_):
        pass


async def converse(job, port):
    endpoint = types.GeminiAPIEndpoint(base_url=f"http://127.0.0.1:{port}", api_key="dummy")
    retries = types.ModelAPIRetryConfig(max_retries=2, initial_sleep_duration_ms=10)
    config = LocalAgentConfig(
        model=types.ModelTarget(name="gemini-3.8-flash", endpoint=endpoint),
        api_key="dummy",
        policies=[policy.deny("run_command") if job["deny"] else policy.allow_all()],
        workspaces=[job["workspace"]],
        app_data_dir=job["data"],
        conversation_id=job["conversation"],
        session_continuation_mode=types.SessionContinuationMode.CREATE_ONLY,
        save_dir=job["workspace"] + ".saved",
        retry_config=types.RetryConfig(api_retry=retries),
    )
    async with Agent(config) as agent:
        response = await agent.chat(job["prompt"])
        # The scripted errors surface here; the transcript is what the tests judge.
        with suppress(Exception, asyncio.CancelledError):
            async for _ in response:
                if job["cancel"]:
                    await response.cancel()


if __name__ == "__main__":
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))

    job = json.load(sys.stdin)
    Model.script = job["script"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    asyncio.run(converse(job, server.server_port))
