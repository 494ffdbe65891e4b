"""Hypothesis strategies, and the screen rows that they are built from.

Property tests are seeded and quick in CI. HYPOTHESIS_PROFILE=fuzz runs them at length, with fresh
seeds.
"""

from hypothesis import strategies as st


def woven(*pieces, size=12):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=size).map("".join)


def json_values(*keys):
    atoms = (
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats()
        | st.text(max_size=5)
        | st.sampled_from(keys)
    )
    return st.recursive(
        atoms,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner),
        max_leaves=15,
    )


SHORT_RULE = "─" * 30
FOOTER = "? for shortcuts     Some Model"
