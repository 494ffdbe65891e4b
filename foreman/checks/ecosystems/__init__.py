"""The languages whose dependencies a job's folders get. To add one, add its file and list it."""

from foreman.checks.ecosystems import go, node, python, rust

ECOSYSTEMS = (python.ECOSYSTEM, node.ECOSYSTEM, rust.ECOSYSTEM, go.ECOSYSTEM)
