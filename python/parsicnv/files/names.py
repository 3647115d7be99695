"""File names for samples."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_LENGTH = 80
_PLAIN = re.compile(rf"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{{0,{_LENGTH - 2}}}[A-Za-z0-9_-])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)


def file_names(samples: Collection[str]) -> dict[str, str]:
    """A file name for each sample. They differ even where the file system ignores letter case."""
    spellings = Counter(sample.lower() for sample in samples)
    return {
        sample: safe_name(sample) if spellings[sample.lower()] == 1 else name_with_digest(sample)
        for sample in samples
    }


def safe_name(sample: str) -> str:
    """The name itself if it is plain: ASCII letters, digits and `_`, with `.` or `-` inside."""
    is_plain = _PLAIN.fullmatch(sample) and not _WINDOWS_DEVICE.match(sample)
    return sample if is_plain else name_with_digest(sample)


def name_with_digest(sample: str) -> str:
    """The name's safe characters, then `+` and a digest that no other name has."""
    letters = unicodedata.normalize("NFKD", sample).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_-")[:_LENGTH] or "sample"
    return f"{readable}+{hashlib.sha256(sample.encode(errors='surrogatepass')).hexdigest()[:16]}"
