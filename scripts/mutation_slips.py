"""Finds, by pattern, places for the slips that programmers make: of order, bounds and conditions.

Each function takes a file's text, with its comments and strings blanked, and its source.
"""

import re
from collections.abc import Iterator

from source_text import Edit, closing

# A whole statement on one line that calls something, and neither declares a name nor leaves.
CALL = r"(?:if \([^;{}\n]*\) )?(?!return|throw|co_)[\w.>():*\[\]-]+\([^;{}\n]*\);"
# These only watch the engine.
WATCHING = re.compile(r"Hit\(|ASSERT|HasBug|Emit\(|Trace|stats|[Cc]ount\(")


def swaps(text: str, source: str) -> Iterator[Edit]:
    for pair in re.finditer(rf"(?<=[;{{}}]\n)(?= +({CALL})\n +({CALL})\n)", text):
        (start, middle), (second, end) = pair.span(1), pair.span(2)
        if not WATCHING.search(text[start:end]):
            yield start, end, source[second:end] + source[middle:second] + source[start:middle]


def early_reads(text: str, source: str) -> Iterator[Edit]:
    """A value that is read just after a lock is taken is read just before."""
    lock = r"(?:const )?LatchGuard \w+[( ][^;{}]*;|[\w.>()-]+\.(?:Lock|Acquire)\([^;{}]*;"
    read = r"(?:const )?[\w:<>]+ \w+ = [^;{}]*;"
    for pair in re.finditer(rf"(?<= )({lock})\s+({read})", text):
        (start, middle), (second, end) = pair.span(1), pair.span(2)
        if not WATCHING.search(text[second:end]):
            yield start, end, source[second:end] + source[middle:second] + source[start:middle]


def line_at(text: str, at: int) -> str:
    return text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)]


def bounds(text: str, _: str) -> Iterator[Edit]:
    for sign in re.finditer(r"(?<= )[<>]=?(?=\s)", text):
        if not WATCHING.search(line_at(text, sign.start())):
            yield *sign.span(), sign.group()[0] + ("" if "=" in sign.group() else "=")
    for step in re.finditer(r" [+-] 1\b", text):
        if not WATCHING.search(line_at(text, step.start())):
            yield *step.span(), ""


def terms(text: str, _: str) -> Iterator[Edit]:
    """One term of a condition gets the value that lets the others decide."""
    for test in re.finditer(r"\b(?:if|while) (?=\()", text):
        start, end = test.end() + 1, closing(text, test.end()) - 1
        statement = text[start : text.index(";", end)]
        if re.search(r";| = ", text[start:end]) or WATCHING.search(statement):
            continue
        joints = []
        at = start
        while at < end:
            if text[at : at + 2] in ("&&", "||"):
                joints.append(at)
            at = closing(text, at) if text[at] in "([{" else at + 1
        # With both, the terms are those around each "||".
        joint = "||" if any(text[at] == "|" for at in joints) else "&&"
        joints = [at for at in joints if text[at] == joint[0]]
        for first, last in zip([start, *(at + 2 for at in joints)], [*joints, end]):
            if joints:
                value = " false " if joint == "||" else " true "
                yield first, last, value + "\n" * text.count("\n", first, last)
