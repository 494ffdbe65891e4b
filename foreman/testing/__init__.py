"""A simulated agy, for testing this tool and programs built on it. It is not the real one.

sandbox     `Sandbox` makes a scratch home, installs the simulator as `agy` in it, and reads
            back what the simulator recorded
plugin      the `agy` fixture for pytest, which makes a `Sandbox` for each test
simulator/  the program itself, which runs as a process of its own
"""

from foreman.testing.sandbox import Sandbox

__all__ = ["Sandbox"]
