"""Finding the numbers, quotations and URLs that an edit lost."""

import re

_URL = re.compile(r"https?://[^\s<>\"“”)\]]*[^\s<>\"“”)\].,;:!?']")
_QUOTATION = re.compile(r'"([^"\n]{1,1000}(?:\n[^"\n]{1,1000}){0,8})"')
_NUMBER = re.compile(r"(?:(?<![^\s(])-)?\d+(?:[.,]\d+)*%?")
_PER_CENT = re.compile(r"(?<=\d) ?(?:%|per ?cent\b)")
_SINGLE_QUOTES = re.compile(r"‘((?:[^‘’\n]|’(?=\w)){1,1000})’")
_LIST_NUMBER = re.compile(r"(?m)^ *\d+[.)] ")
_STRAIGHT = str.maketrans("“”„«»‘’−", '"""""\'\'-')


def _facts(text: str) -> dict[str, str]:
    """Give each fact as it is written, under a form that mere restyling leaves alone."""
    text = _PER_CENT.sub("%", _SINGLE_QUOTES.sub(r'"\1"', text)).translate(_STRAIGHT)
    facts = {url: url for url in _URL.findall(text)}
    for quotation in _QUOTATION.findall(text):
        words = " ".join(quotation.split())
        facts[f'"{words.rstrip(".,;")}'] = f'"{words}"'
    for number in _NUMBER.findall(_LIST_NUMBER.sub("", _URL.sub("", text))):
        facts[re.sub(r",(?=\d{3}\b)", "", number)] = number
    return facts


def lost_in(original: str, edited: str) -> list[str]:
    kept = _facts(edited)
    return [written for fact, written in _facts(original).items() if fact not in kept]
