"""Keeps segments within their chromosomes. Many programs pad the last bin, and validators refuse that."""

import warnings
from collections.abc import Mapping

import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.errors import InputError

HUMAN_CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")
# These are the builds that cBioPortal checks human segments against.
_HUMAN_LENGTHS = {
    "hg19": (
        *(249_250_621, 243_199_373, 198_022_430, 191_154_276, 180_915_260, 171_115_067),
        *(159_138_663, 146_364_022, 141_213_431, 135_534_747, 135_006_516, 133_851_895),
        *(115_169_878, 107_349_540, 102_531_392, 90_354_753, 81_195_210, 78_077_248),
        *(59_128_983, 63_025_520, 48_129_895, 51_304_566, 155_270_560, 59_373_566),
    ),
    "hg38": (
        *(248_956_422, 242_193_529, 198_295_559, 190_214_555, 181_538_259, 170_805_979),
        *(159_345_973, 145_138_636, 138_394_717, 133_797_422, 135_086_622, 133_275_309),
        *(114_364_328, 107_043_718, 101_991_189, 90_338_345, 83_257_441, 80_373_285),
        *(58_617_616, 64_444_167, 46_709_983, 50_818_468, 156_040_895, 57_227_415),
    ),
}
# Padded bins end on a multiple of the first, and less than the second past their chromosome.
_BIN_GRID, _LARGEST_BIN = 1_000, 10_000_000


def length_column(chrom: pl.Series, lengths: Mapping[str, int]) -> pl.Series:
    """The length of each row's chromosome, however that is spelled; null where it is not known."""
    by_key = {chrom_key(name): length for name, length in lengths.items()}
    known = {name: lengths.get(name, by_key.get(chrom_key(name))) for name in chrom.unique()}
    return chrom.replace_strict(known, return_dtype=pl.Int64).cast(pl.Int64).alias("length")


def cut_at_ends(segments: pl.DataFrame, lengths: Mapping[str, int], whose: str) -> pl.DataFrame:
    """The segments, none of them longer than its chromosome. `whose` names the source of the lengths."""
    length = length_column(segments["chrom"], lengths)
    excess = segments["end"] - length
    if len(beyond := ((segments["start"] >= length) | (excess > _LARGEST_BIN)).arg_true()):
        row = beyond[0]
        raise InputError(
            f"{segments['chrom'][row]} ends at {length[row]:,} in {whose}, but a segment reaches"
            f" {segments['end'][row]:,}; they belong to different genome builds"
        )
    if count := (excess > 0).sum():
        warnings.warn(f"{count:,} segments are cut at the end of their chromosome in {whose}", stacklevel=2)
    return segments.with_columns(end=pl.min_horizontal("end", length))


def cut_at_human_ends(segments: pl.DataFrame) -> pl.DataFrame:
    """Where segments fit no human build, and only because of padded bins, cuts them to the nearest build."""
    builds = {
        build: dict(zip(HUMAN_CHROMOSOMES, ends, strict=True)) for build, ends in _HUMAN_LENGTHS.items()
    }
    beyond = {
        build: segments.with_columns(length_column(segments["chrom"], lengths))
        .with_columns(excess=pl.col("end") - pl.col("length"))
        .filter(pl.col("excess") > 0)
        for build, lengths in builds.items()
    }
    build = min(beyond, key=lambda build: max(beyond[build]["excess"], default=0))
    is_padded = (pl.col("end") % _BIN_GRID == 0) & (pl.col("excess") < _LARGEST_BIN)
    if beyond[build].select((is_padded & (pl.col("start") < pl.col("length"))).all()).item():
        return cut_at_ends(segments, builds[build], build)
    warnings.warn(
        "some segments reach past the end of their chromosome in both hg19 and hg38, and cBioPortal refuses"
        " those; if the genome is another, give its FASTA",
        stacklevel=2,
    )
    return segments
