"""The environment of a check, its confinement, its runner and the verdict. It knows no agy."""
