"""A simulated agy, for testing this tool and programs built on it. It is not the real one."""

from foreman.testing.sandbox import Sandbox

__all__ = ["Sandbox"]
