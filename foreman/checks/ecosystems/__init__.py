"""The languages whose dependencies a job's folders get. To add one, add its file and list it.

`base` defines the two things that a language supplies:

- an `Ecosystem`, a table of where its tools, caches and settings live. Confinement reads it.
- a subclass of `Dependencies`, with one instance for each of its projects in the repository. It
  says whether the user's install fits a change, which command would install again, and how a
  clean checkout gets the result. It runs no install itself: the rest of `checks/` does, confined.

`go` and `rust` use packages where they lie in a shared store, so they are short, and the examples
to start from. `node` and `python` must copy an installed folder and point it at the job's code.

Every `run` imports all of this. So regular expressions are kept as strings, which `re` compiles
and caches on first use.
"""

from foreman.checks.ecosystems import go, node, python, rust

ECOSYSTEMS = (python.ECOSYSTEM, node.ECOSYSTEM, rust.ECOSYSTEM, go.ECOSYSTEM)
