"""File names for samples."""

import hashlib
import re
import unicodedata

_LENGTH = 80
_PLAIN = re.compile(rf"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{{0,{_LENGTH - 2}}}[A-Za-z0-9_-])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)


def safe_name(sample: str) -> str:
    """A file name for `sample` that no other sample gets, even where the file system ignores case.

    A plain name (ASCII letters, digits and `_`, with `.` or `-` inside) stays as it is, but for one thing:
    of the spellings that differ only in case, one alone can. That is the one whose words of up to three
    letters are in capitals and whose longer words are not, as in `GM05296`, `S1` and `tumour_A`. Every other
    name is made readable and followed by `+` and a digest.
    """
    usual_case = re.sub(r"[A-Z]{4,}", lambda word: word[0].lower(), sample.upper())
    if _PLAIN.fullmatch(sample) and not _WINDOWS_DEVICE.match(sample) and sample == usual_case:
        return sample
    letters = unicodedata.normalize("NFKD", sample).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_-")[:_LENGTH] or "sample"
    return f"{readable}+{hashlib.sha256(sample.encode(errors='surrogatepass')).hexdigest()[:16]}"
