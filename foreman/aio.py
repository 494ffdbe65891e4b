"""The library for asyncio. Each call runs on a thread, and cancelling its task stops the work."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TypeVar, Unpack

from foreman import asking
from foreman.batches import api as batches
from foreman.jobs import api, watching
from foreman.model.assignment import Assignment
from foreman.model.events import Event, Listener
from foreman.model.options import AskOptions, BatchOptions, RunOptions
from foreman.model.result import Result
from foreman.model.values import Duration
from foreman.system.waiting import CancelToken

__all__ = ["ask", "batch", "run", "wait"]

_Value = TypeVar("_Value")


def _on_this_loop(progress: Listener | None) -> Listener | None:
    """Wrap a listener, so that a worker's thread has it called on the event loop."""
    if progress is None:
        return None
    loop = asyncio.get_running_loop()

    def pass_on(event: Event) -> None:
        loop.call_soon_threadsafe(progress, event)

    return pass_on


def start_thread(work: Callable[[], _Value]) -> asyncio.Future[_Value]:
    """Use a thread of its own: the loop's shared pool would let only a few jobs run at once."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[_Value] = loop.create_future()

    def carry_out() -> None:
        with suppress(RuntimeError):  # the loop has closed
            try:
                value = work()
            except BaseException as error:
                loop.call_soon_threadsafe(future.set_exception, error)
            else:
                loop.call_soon_threadsafe(future.set_result, value)

    threading.Thread(target=carry_out).start()
    return future


async def in_thread(work: Callable[[CancelToken], _Value]) -> _Value:
    """Await blocking work. If the task is cancelled, the work is stopped and awaited first."""
    token = CancelToken()
    future = start_thread(lambda: work(token))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        token.cancel()
        with suppress(Exception):
            await asyncio.shield(future)
        raise


async def run(
    task: str | Assignment | None = None,
    *,
    progress: Listener | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Run one task, as `foreman.run` does.

    Args:
        task: What to do, as text or as an Assignment.
        progress: Called with each Event, on the event loop.
        options: The flags of `agy-foreman run`, by name.
    """
    listener = _on_this_loop(progress)
    return await in_thread(lambda token: api.run(task, progress=listener, cancel=token, **options))


async def ask(
    prompt: str | Assignment | None = None,
    *,
    progress: Listener | None = None,
    **options: Unpack[AskOptions],
) -> Result:
    """Ask one headless question, as `foreman.ask` does.

    Args:
        prompt: The question, as text or as an Assignment.
        progress: Called with each Event, on the event loop.
        options: The flags of `agy-foreman ask`, by name.
    """
    listener = _on_this_loop(progress)
    return await in_thread(
        lambda token: asking.ask(prompt, progress=listener, cancel=token, **options)
    )


async def wait(*ids: str, any: bool = False, timeout: Duration | None = None) -> list[Result]:
    """Wait for work, as `foreman.wait` does. Cancelling this task stops only the waiting.

    Args:
        ids: Names or ids.
        any: Return when the first has ended.
        timeout: How long to wait.
    """
    return await in_thread(
        lambda token: watching.wait(*ids, any=any, timeout=timeout, cancel=token)
    )


async def batch(
    work: batches.Work | None = None,
    *,
    progress: Listener | None = None,
    **options: Unpack[BatchOptions],
) -> AsyncIterator[Result]:
    """Yield a batch's results as they end, as `foreman.batch` does. Closing it cancels the rest.

    Args:
        work: The path of a JSON Lines or Markdown file, or some tasks or Assignments.
        progress: Called with each Event, on the event loop.
        options: The flags of `agy-foreman batch`, by name.
    """
    loop = asyncio.get_running_loop()
    listener = _on_this_loop(progress)
    token = CancelToken()
    ended: asyncio.Queue[Result | None] = asyncio.Queue()

    def run_all() -> None:
        try:
            for result in batches.batch(work, progress=listener, cancel=token, **options):
                loop.call_soon_threadsafe(ended.put_nowait, result)
        finally:
            loop.call_soon_threadsafe(ended.put_nowait, None)

    finished = start_thread(run_all)
    try:
        while result := await ended.get():
            yield result
    finally:
        token.cancel()
        await asyncio.shield(finished)
