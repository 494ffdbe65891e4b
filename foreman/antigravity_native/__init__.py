"""Everything that agy prints or writes. Bytes in, values out: no file, process or clock."""

from foreman.antigravity_native.envelope import TRAILING_BLOCKS, model_selection, user_request

__all__ = ["TRAILING_BLOCKS", "model_selection", "user_request"]
