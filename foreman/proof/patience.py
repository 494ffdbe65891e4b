"""How long the proofs wait before they believe what they see."""

from typing import NamedTuple


class Patience(NamedTuple):
    """The seconds for which each condition must last before we act on it."""

    decisive: float = 0.25  # a clear objection; this outlasts a frame that was read half-drawn
    unclear: float = 3  # a screen or process that may yet turn out to be right
    standing_still: float = 1  # an unchanged screen; this outlasts the frame that follows Enter
    label: float = 20  # a footer with no model yet, or an agy that is still busy
    auto: float = 10  # no Auto mode yet: the account's feature switches come over the network
    after_switches: float = 1  # for the footer to follow those switches
    start: float = 60  # the whole proof before the paste
    draft: float = 10  # the composer does not show the paste
    swallowed_enter: float = 2  # the composer still holds the request after Enter
    receipt: float = 30  # the transcript does not show the request
    silence: float = 3  # agy is at rest without a whole reply
    wake_up: float = 1  # a background task has ended, and may still wake the model
    quota_retries: float = 10  # agy retries a spent quota
    unreadable: float = 30  # the transcript looks finished, but the screen is unknown
    after_result: float = 2  # print mode has printed its result, and has not exited


PATIENCE = Patience()
