"""Reading which modules a check could not import, and which distribution has each."""

import re

# Not the same words in the reason for a skip, or in a warning.
_NO_MODULE = re.compile(
    r"(?m)^(?:(?:E +|ImportError: )?(?:ModuleNotFoundError: )?|\S*python[\d.]*: )"
    r"No module named '?(\w+)(?![\w.])"
)
_IMPORT_NAMES = {
    "beautifulsoup4": "bs4",
    "pillow": "pil",
    "scikit_learn": "sklearn",
    "opencv_python": "cv2",
    "djangorestframework": "rest_framework",
    "psycopg2_binary": "psycopg2",
}


def missing_modules(output: str) -> list[str]:
    return _NO_MODULE.findall(output)


def module_names(distribution: str) -> set[str]:
    """Guess them: a distribution that is not installed can't be asked."""
    bare = distribution.removeprefix("python_").removeprefix("py")
    return {distribution, bare, distribution.removesuffix("s"), _IMPORT_NAMES.get(distribution, "")}
