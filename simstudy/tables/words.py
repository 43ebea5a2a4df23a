"""Comparing names and levels, and writing them in messages."""

import re
import unicodedata

from simstudy.core.shell import command_line

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060"))


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def folded(text: str) -> str:
    """A level without its letter case, character width and closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def loose(name: str) -> str:
    """A name without its letter case, accents, spaces and underscores."""
    letters = unicodedata.normalize("NFKD", tidy(name).casefold())
    return re.sub("[ _\u0300-\u036f]", "", letters)


def words_of(name: str) -> list[str]:
    """patientID, patient_id and Patient ID all give [patient, id]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def typed(value: object) -> str:
    """A value as it is written in an option."""
    text = str(value)
    if re.fullmatch(r"[\w.:-]+", text, re.ASCII):
        return text
    quote = '"' if re.search("[!$`]", text) else "'"  # a shell needs single quotes around these
    return quote + text.replace(quote, "\\" + quote) + quote


def suggested(key: str, *values: object) -> str:
    """An option that takes a list, as it can be pasted into a shell."""
    word = f"{key}=[{','.join(map(typed, values))}]"
    return command_line([word]) if re.search("['\"]", word) else word
