"""A simulated sequencing study: a small genome, and the reads of a tumour and of normals."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from parsicnv._core import write_bam
from parsicnv.data.frames import state_series
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError, listed
from parsicnv.files.atomic import replacing
from parsicnv.files.tsv import write_tsv
from parsicnv.options import check_number
from parsicnv.runtime.forks import refuse_dead_pool
from parsicnv.runtime.threads import thread_count
from parsicnv.simulation.noise import Rng, waves

type Letters = NDArray[np.uint8]

MAX_READS = 10_000_000
MAX_NORMALS = 100

# All positions below count through the chromosomes, which follow each other on one line.
_CHROMOSOMES = [f"chr{number}" for number in range(1, 7)]
_CHROMOSOME_LENGTH = 500_000
_GENOME_LENGTH = len(_CHROMOSOMES) * _CHROMOSOME_LENGTH
_READ_LENGTH = 100
# Reads start evenly within a tile, and each tile has a rate of its own.
_TILE = 50
# Each chromosome has a gap of Ns, and a repeat in which most reads map badly.
_GAP, _REPEAT = slice(245_000, 255_000), slice(340_000, 346_000)
# Each 50 kb holds a gene of eight exons.
_GENES = np.arange(20_000, _GENOME_LENGTH, 50_000)
_EXONS = (_GENES[:, None] + 1_500 * np.arange(8)).ravel()
_EXON_LENGTH = 150
_SITES = np.union1d(np.arange(725, _GENOME_LENGTH, 1_000), _EXONS + _EXON_LENGTH // 2)

# The tumour's changes, with the copies of its two haplotypes.
_CHANGES = (
    ("chr1", 0, 200_000, 1, 0),
    ("chr2", 300_000, 500_000, 2, 1),
    ("chr3", 100_000, 150_000, 7, 1),
    ("chr4", 400_000, 450_000, 0, 0),
    ("chr5", 0, 200_000, 2, 0),
)
_REVERSE, _DUPLICATE = 16, 1024


@dataclass(frozen=True)
class Reads:
    """One sample's reads in order, as `write_bam` takes them."""

    contig: Indices
    start: Indices
    flags: Indices
    mapq: Indices
    bases: Letters


def simulate_reads(
    folder: str | os.PathLike[str],
    *,
    panel: bool = False,
    reads: int = 200_000,
    normals: int = 3,
    purity: float = 0.7,
    seed: int = 0,
) -> pl.DataFrame:
    """Writes a small sequencing study into a folder, and returns the tumour's true changes.

    The files are `genome.fa`, `tumour.bam`, `normals/normal1.bam` and so on, `sites.vcf` and `truth.tsv`.
    The first normal is the patient's own. Each sample has a GC bias of its own.

    Args:
        panel: Whether the reads are captured, rather than of the whole genome. It adds `panel.bed`.
        reads: For each sample.
        purity: The share of tumour cells in the tumour's sample.
    """
    refuse_dead_pool()
    check_number("reads", reads, 1, MAX_READS, whole=True)
    check_number("normals", normals, 0, MAX_NORMALS, whole=True)
    check_number("purity", purity, 0, 1)
    check_number("seed", seed, 0, whole=True)
    folder = Path(folder)
    bams = ["tumour.bam", *(f"normals/normal{number + 1}.bam" for number in range(normals))]
    names = [*bams, "genome.fa", "sites.vcf", "truth.tsv", *["panel.bed"] * panel]
    # Real data go by these names too.
    if present := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {listed(present, 3)}; choose a new folder")

    genome = _Genome(np.random.default_rng(seed), panel)
    contigs = [(name, _CHROMOSOME_LENGTH) for name in _CHROMOSOMES]

    def write_sample(number: int) -> None:
        haplotypes = genome.haplotypes(np.random.default_rng([seed, 1, max(number, 1)]))
        copies = _haplotype_copies(purity if number == 0 else 0.0)
        with replacing(folder / bams[number]) as draft:
            write_bam(
                draft,
                contigs,
                genome.sequence(np.random.default_rng([seed, 2, number]), haplotypes, copies, reads),
            )

    texts = {"genome.fa": genome.fasta(), "sites.vcf": genome.vcf()} | (
        {"panel.bed": _bed()} if panel else {}
    )
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(text.encode())
    with ThreadPoolExecutor(min(thread_count(None), 4)) as pool:
        list(pool.map(write_sample, range(len(bams))))
    write_tsv(truth := _truth(), folder / "truth.tsv")
    return truth


class _Genome:
    """What all samples share: the bases, the variable sites, and how well each place is captured."""

    def __init__(self, rng: Rng, panel: bool) -> None:
        tiles = _GENOME_LENGTH // _TILE
        self.gc = np.clip(0.43 + 0.04 * waves(rng, tiles, 600) + 0.04 * waves(rng, tiles, 40), 0.25, 0.7)
        is_strong = rng.random(_GENOME_LENGTH) < np.repeat(self.gc, _TILE)
        codes = 2 * is_strong + rng.integers(2, size=_GENOME_LENGTH)
        alphabet = np.frombuffer(b"ATGC", np.uint8)
        self.bases = alphabet[codes]
        self.bases.reshape(-1, _CHROMOSOME_LENGTH)[:, _GAP] = ord("N")
        self.sites = _SITES[self.bases[_SITES] != ord("N")]
        # Most variants are transitions, which swap A with G and T with C.
        self.alternative = alphabet[(codes[self.sites] + 2) % 4]

        self.capture = np.ones(tiles)
        if panel:
            reaching_exon = np.arange(-_READ_LENGTH, _EXON_LENGTH, _TILE)
            efficiency = rng.lognormal(np.log(50), 0.4, (len(_EXONS), 1))
            self.capture[(_EXONS[:, None] + reaching_exon) // _TILE] = efficiency
        by_chromosome = self.capture.reshape(len(_CHROMOSOMES), -1)
        by_chromosome[:, (_GAP.start - _READ_LENGTH) // _TILE : _GAP.stop // _TILE] = 0
        by_chromosome[:, -_READ_LENGTH // _TILE :] = 0

    def haplotypes(self, rng: Rng) -> Letters:
        """One person's two copies of the genome."""
        haplotypes = np.stack([self.bases, self.bases])
        haplotypes[:, self.sites] = np.where(
            rng.random((2, len(self.sites))) < 0.5, self.alternative, self.bases[self.sites]
        )
        return haplotypes

    def sequence(self, rng: Rng, haplotypes: Letters, copies: Floats, count: int) -> Reads:
        gc_bias = np.exp(-(((self.gc - rng.uniform(0.44, 0.5)) / 0.16) ** 2))
        rate = self.capture * gc_bias * copies.sum(axis=0)
        tile = np.repeat(np.arange(len(rate)), rng.multinomial(count, rate / rate.sum()))
        position = np.sort(tile * _TILE + rng.integers(_TILE, size=count))
        haplotype = rng.random(count) * copies[:, tile].sum(axis=0) > copies[0, tile]
        contig, start = np.divmod(position, _CHROMOSOME_LENGTH)
        maps_badly = (start >= _REPEAT.start) & (start < _REPEAT.stop) & (rng.random(count) < 0.9)
        return Reads(
            contig,
            start,
            flags=_REVERSE * rng.integers(2, size=count) + _DUPLICATE * (rng.random(count) < 0.05),
            mapq=np.where(maps_badly, 0, 60),
            bases=sliding_window_view(haplotypes, _READ_LENGTH, axis=1)[haplotype.astype(int), position],
        )

    def fasta(self) -> str:
        lines = self.bases.reshape(len(_CHROMOSOMES), -1, 50)
        texts = np.insert(lines, lines.shape[2], ord("\n"), axis=2)
        return "".join(
            f">{name}\n{text.tobytes().decode()}" for name, text in zip(_CHROMOSOMES, texts, strict=True)
        )

    def vcf(self) -> str:
        lines = ["##fileformat=VCFv4.2"]
        lines += [f"##contig=<ID={name},length={_CHROMOSOME_LENGTH}>" for name in _CHROMOSOMES]
        lines += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
        for site, alternative in zip(self.sites, self.alternative, strict=True):
            chrom, start = _place(site)
            lines.append(f"{chrom}\t{start + 1}\t.\t{self.bases[site]:c}\t{alternative:c}\t.\t.\t.")
        return "\n".join(lines) + "\n"


def _place(position: int) -> tuple[str, int]:
    return _CHROMOSOMES[position // _CHROMOSOME_LENGTH], position % _CHROMOSOME_LENGTH


def _haplotype_copies(purity: float) -> Floats:
    """The mean copies of each haplotype in each tile, over a sample's tumour cells and normal cells."""
    copies = np.ones((2, len(_CHROMOSOMES), _CHROMOSOME_LENGTH // _TILE))
    for chrom, start, end, major, minor in _CHANGES:
        copies[:, _CHROMOSOMES.index(chrom), start // _TILE : end // _TILE] = [[major], [minor]]
    return purity * copies.reshape(2, -1) + 1 - purity


def _bed() -> str:
    genes = np.searchsorted(_GENES, _EXONS, side="right")
    return "".join(
        f"{chrom}\t{start}\t{start + _EXON_LENGTH}\tGENE{gene}\n"
        for (chrom, start), gene in zip(map(_place, _EXONS.tolist()), genes, strict=True)
    )


def _truth() -> pl.DataFrame:
    changes = pl.DataFrame(list(_CHANGES), ["chrom", "start", "end", "major", "minor"], orient="row")
    copies = (changes["major"] + changes["minor"]).to_numpy()
    return changes.select(
        "chrom",
        "start",
        "end",
        state=state_series(np.sign(copies - 2) + 1),
        copy_number=pl.Series(copies),
        minor_copy_number="minor",
    )
