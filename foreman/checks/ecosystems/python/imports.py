"""Reading which modules a check could not import, and which distribution has each."""

import re

# It must start a line, since the same words appear in the reason for a skip, or in a warning.
_NO_MODULE = (
    r"(?m)^(?:(?:E +|ImportError: )?(?:ModuleNotFoundError: )?|\S*python[\d.]*: )"
    r"No module named '?(\w+)(?![\w.])"
)
_MODULE_BY_DISTRIBUTION = {
    "beautifulsoup4": "bs4",
    "pillow": "pil",
    "scikit_learn": "sklearn",
    "opencv_python": "cv2",
    "djangorestframework": "rest_framework",
    "psycopg2_binary": "psycopg2",
}


def missing_modules(output: str) -> list[str]:
    """List the top-level modules that a check's output says it could not import."""
    return re.findall(_NO_MODULE, output)


def guess_module_names(distribution: str) -> set[str]:
    """Guess a distribution's module, in lower case. One that is not installed can't be asked."""
    names = {
        distribution,
        distribution.removeprefix("python_").removeprefix("py"),
        distribution.removesuffix("s"),
    }
    if distribution in _MODULE_BY_DISTRIBUTION:
        names.add(_MODULE_BY_DISTRIBUTION[distribution])
    return names
