"""Finding the numbers, quotations and URLs that an edit lost."""

import re

_URL = re.compile(r"https?://[^\s<>\"“”)\]]*[^\s<>\"“”)\].,;:!?']")
_QUOTATION = re.compile(r'"([^"\n]{1,1000}(?:\n[^"\n]{1,1000}){0,8})"')
_NUMBER = re.compile(r"(?:(?<![^\s(])-)?\d+(?:[.,]\d+)*%?")
_PER_CENT = re.compile(r"(?<=\d) ?(?:%|per ?cent\b)")
_SINGLE_QUOTES = re.compile(r"‘((?:[^‘’\n]|’(?=\w)){1,1000})’")
_LIST_NUMBER = re.compile(r"(?m)^ *\d+[.)] ")
_THOUSANDS_SEPARATOR = re.compile(r",(?=\d{3}\b)")
_TO_ASCII = str.maketrans("“”„«»‘’−", '"""""\'\'-')


def _find_literals(text: str) -> dict[str, str]:
    """Return each URL, quotation and number, keyed by a form that restyling does not change."""
    text = _SINGLE_QUOTES.sub(r'"\1"', text)
    text = _PER_CENT.sub("%", text)
    text = text.translate(_TO_ASCII)

    literals = {url: url for url in _URL.findall(text)}
    for match in _QUOTATION.findall(text):
        quotation = " ".join(match.split())
        # The leading quote keeps the key apart from that of a number or a URL.
        key = '"' + quotation.rstrip(".,;")
        literals[key] = f'"{quotation}"'

    text = _URL.sub("", text)
    text = _LIST_NUMBER.sub("", text)
    for number in _NUMBER.findall(text):
        key = _THOUSANDS_SEPARATOR.sub("", number)
        literals[key] = number
    return literals


def find_lost_literals(original: str, edited: str) -> list[str]:
    """Return the URLs, quotations and numbers of `original` that `edited` lacks."""
    before = _find_literals(original)
    after = _find_literals(edited)
    return [literal for key, literal in before.items() if key not in after]
