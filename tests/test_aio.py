"""The asyncio interface."""

import asyncio

import pytest

import foreman


def test_run_ask_wait_and_batch_can_be_awaited(agy):
    async def everything():
        started = await foreman.aio.run("x", detach=True)
        answer, waited = await asyncio.gather(foreman.aio.ask("x"), foreman.aio.wait(started.id))
        return [answer, *waited, *[result async for result in foreman.aio.batch(["a", "b"])]]

    assert [result.status for result in asyncio.run(everything())] == ["delivered"] * 4


def test_cancelling_the_task_stops_the_worker(agy):
    async def cancel_once_accepted():
        task = asyncio.ensure_future(
            foreman.aio.run("[sim:hang]", progress=lambda event: cancel(event))
        )

        def cancel(event):
            if event.stage == "accepted":
                task.cancel()

        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_once_accepted())
    assert foreman.status()[0].status == "cancelled"
    assert not agy.survivors()
