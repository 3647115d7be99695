"""Counting reads and alleles, against samtools and against counting one read at a time."""

import gzip
import pickle
import random
import shutil
import warnings

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.counts.coverage import CoverageOptions, count_reads, is_alignment_file
from parsicnv.counts.coverage_sites import split_sites
from reference.alignments import (
    NOT_COUNTED,
    Read,
    naive_counts,
    needs_samtools,
    pileup,
    random_reads,
    reblocked,
    samtools,
    samtools_counts,
    write_fasta,
    write_reads,
)

pytestmark = needs_samtools

LENGTHS = {"chr1": 20_500, "chr2": 9_000}
GENOME = {name: "".join(random.Random(name).choices("ACGTacgt", k=size)) for name, size in LENGTHS.items()}
READS = random_reads(GENOME, 4000, seed=1)
TARGETS = """\
chr2 4000 4100 C
chr1 3000 3100 A
chr1 3100 3130 A
chr1 9000 9200 B
chr1 9100 9300 B2
""".replace(" ", "\t")


@pytest.fixture(scope="module")
def fasta(tmp_path_factory):
    return write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", GENOME)


@pytest.fixture(scope="module")
def bam(tmp_path_factory):
    return write_reads(tmp_path_factory.mktemp("reads") / "s1.bam", LENGTHS, READS)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def nonzero(counts):
    return {
        (chrom, start): count for chrom, start, count in counts["chrom", "start", "count"].rows() if count
    }


def vcf(sites):
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    return header + "".join(
        f"{chrom}\t{start + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n" for chrom, start, ref, alt in sites
    )


def sites_of(genome, shift=0):
    bases = (
        (chrom, start, text[start + shift].upper())
        for chrom, text in genome.items()
        for start in range(0, len(text) - 9, 7)
    )
    return [(chrom, start, base, "G" if base == "A" else "A") for chrom, start, base in bases]


def evenly(chrom, start, end, step, **fields):
    return [Read(chrom, position, **fields) for position in range(start, end, step)]


def test_bins_tile_the_genome_and_hold_samtools_counts(bam, fasta):
    counts = pc.coverage(bam, fasta=fasta, bin_size=777)
    assert counts.columns == ["sample", "chrom", "start", "end", "count", "gc", "mappability"]
    assert dict(counts.group_by("chrom").agg((pl.col("end") - pl.col("start")).sum()).rows()) == LENGTHS
    assert nonzero(counts) == samtools_counts(bam, 777)
    assert counts["sample"].unique().to_list() == ["s1"]


@pytest.mark.parametrize("min_mapq", [0, 20, 21, 255])
def test_the_mapping_quality_is_a_lower_bound(bam, min_mapq):
    counts = pc.coverage(bam, bin_size=2000, min_mapq=min_mapq)
    assert counts["count"].to_list() == naive_counts(READS, counts, min_mapq)


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("sizes", [[65_000], [1, 2, 3, 0, 997], [37]])
def test_reads_may_cross_any_number_of_blocks(tmp_path, saved, sizes, threads):
    long = Read("chr1", 100, "10M600000S", bases="A" * 600_010, qualities="I" * 600_010)
    reads = [*READS[:2000], long, long, *READS[2000:], long]
    path = saved("cut.bam", reblocked(write_reads(tmp_path / "whole.bam", LENGTHS, reads), sizes))
    counts = pc.coverage(path, bin_size=5000, threads=threads)
    assert counts["count"].to_list() == naive_counts(reads, counts)


def test_the_order_of_the_reads_does_not_matter(tmp_path, bam, saved):
    shuffled = write_reads(tmp_path / "s1.bam", LENGTHS, random.Random(0).sample(READS, len(READS)))
    options = {"targets": saved("t.bed", TARGETS), "sites": saved("s.vcf", vcf(sites_of(GENOME)))}
    assert_frame_equal(pc.coverage(shuffled, **options), pc.coverage(bam, **options))


@pytest.mark.parametrize(
    "option",
    ["version=3.0", "version=3.1", "seqs_per_slice=100", "multi_seq_per_slice=1", "embed_ref=1", "no_ref=1"],
)
def test_a_cram_file_gives_what_its_bam_file_gives(tmp_path, bam, fasta, saved, option):
    cram = write_reads(tmp_path / "s1.cram", LENGTHS, READS, "-T", fasta, "-O", f"cram,{option}")
    options = {"targets": saved("t.bed", TARGETS), "sites": saved("s.vcf", vcf(sites_of(GENOME)))}
    options |= {} if option.endswith("ref=1") else {"fasta": fasta}
    assert_frame_equal(pc.coverage(cram, **options), pc.coverage(bam, **options))


@pytest.mark.parametrize("option", ["version=3.0", "multi_seq_per_slice=1", "no_ref=1"])
def test_a_cram_file_may_hold_odd_reads(tmp_path, fasta, saved, option):
    whole = Read("chr1", 100, bases=GENOME["chr1"][100:150].upper(), qualities="I" * 50)
    reads = [
        whole._replace(flag=0x63, mate_start=120, fragment=70, name="pair"),
        whole._replace(qualities="*"),
        Read("chr1", 110),
        whole._replace(
            flag=0x93,
            start=120,
            mate_start=100,
            fragment=-70,
            name="pair",
            bases=GENOME["chr1"][120:170].upper(),
        ),
        whole._replace(start=130, cigar="*", flag=4),
        whole._replace(start=140, cigar="50S"),
        # This one hangs over the end, as reads on a circular genome do.
        whole._replace(start=LENGTHS["chr1"] - 20, bases=GENOME["chr1"][-20:].upper() + "N" * 30),
        Read("*", -1, "*", flag=4, bases="ACGT", qualities="IIII"),
    ]
    sites = [
        (chrom, at, GENOME[chrom][at].upper(), "T") for chrom in ["chr1"] for at in (105, 125, 145, 20_499)
    ]
    options = {"fasta": fasta, "bin_size": 1000, "sites": saved("s.vcf", vcf(sites))}
    cram = write_reads(tmp_path / "a.cram", LENGTHS, reads, "-T", fasta, "-O", f"cram,{option}")
    bam = write_reads(tmp_path / "a.bam", LENGTHS, reads)
    assert_frame_equal(pc.coverage(cram, **options), pc.coverage(bam, **options))


def test_any_size_of_off_target_bins_gets_its_own_reads(bam, saved):
    counts = pc.coverage(bam, targets=saved("t.bed", TARGETS), bin_size=1234)
    assert counts["end"][0] == 1234
    assert counts["count"].to_list() == naive_counts(READS, counts)


def test_targets_keep_their_genes_and_get_bins_between_them(bam, saved):
    bed = saved("t.bed", TARGETS.replace("chr", ""))
    counts = pc.coverage(bam, targets=bed, bin_size=2000)
    assert counts.filter("target")["chrom", "start", "end", "gene"].rows() == [
        ("chr1", 3000, 3100, "A"),
        ("chr1", 3100, 3130, "A"),
        ("chr1", 9000, 9300, "B,B2"),
        ("chr2", 4000, 4100, "C"),
    ]
    between = counts.filter(~pl.col("target"), chrom="chr2")
    assert between["start", "end", "gene"].rows() == [
        (0, 2000, None),
        (2000, 3500, None),
        (4600, 6600, None),
        (6600, 8600, None),
    ]
    assert counts["count"].to_list() == naive_counts(READS, counts)
    overlapping = samtools("view", "-c", "-F", NOT_COUNTED, "-q", 20, "-L", saved("u.bed", TARGETS), bam)
    assert counts.filter("target")["count"].sum() == int(overlapping)


@pytest.mark.parametrize(("step", "size"), [(4, 1000), (9, 2000), (30, 10_000)])
def test_the_bin_size_follows_the_depth_whatever_is_empty_or_piled_up(tmp_path, step, size):
    lengths = {"chr1": 60_000, "chr2": 900_000, "chrM": 2000, "chr1_KI270706v1_random": 5000}
    path = write_reads(
        tmp_path / "a.bam", lengths, evenly("chr1", 0, 60_000, step) + [Read("chrM", 5)] * 9000
    )
    counts = pc.coverage(path)
    assert counts["end"][0] == size
    assert counts["chrom"].unique(maintain_order=True).to_list() == ["chr1", "chr2", "chrM"]
    assert_frame_equal(counts, pc.coverage(path, bin_size=size))


def test_files_share_bins_that_neither_their_order_nor_a_failed_one_decides(tmp_path):
    paths = []
    for folder, step in {"a": 4, "b": 9, "c": 5000}.items():
        (tmp_path / folder).mkdir()
        paths.append(write_reads(tmp_path / folder / "s.bam", LENGTHS, evenly("chr1", 0, 20_000, step)))
    counts = pc.coverage(paths)
    assert counts["sample"].unique(maintain_order=True).to_list() == ["a/s", "b/s", "c/s"]
    assert counts["end"][0] == 2000
    assert_frame_equal(counts, pc.coverage(paths[::-1]), check_row_order=False)


def test_counting_in_earlier_bins_repeats_them(bam, fasta, saved):
    sites = saved("s.vcf", vcf(sites_of(GENOME)))
    counts = pc.coverage(bam, fasta=fasta, targets=saved("t.bed", TARGETS), sites=sites)
    options = pickle.loads(pickle.dumps(CoverageOptions(fasta=fasta, sites=sites)))
    assert_frame_equal(count_reads([bam], options, bins=counts), counts)
    with pytest.raises(pc.InputError, match="bins that overlap, as these do at chr1:51"):
        pc.coverage(bam, bins=pl.DataFrame({"chrom": "chr1", "start": [0, 50], "end": [100, 150]}))


def test_mappability_shows_repeats_and_gaps_but_hides_no_deletion(tmp_path):
    genome = {"chr1": "AG" * 3000 + "N" * 1500 + "ACCC" * 625}
    reads = [
        *evenly("chr1", 0, 4000, 5),
        *evenly("chr1", 4000, 5000, 20),
        *evenly("chr1", 4000, 4150, 1, mapq=0),
        Read("chr1", 5500, mapq=0),
        *evenly("chr1", 7500, 9950, 5),
    ]
    path = write_reads(tmp_path / "a.bam", {"chr1": 10_000}, reads)
    counts = pc.coverage(path, fasta=write_fasta(tmp_path / "a.fa", genome), bin_size=1000)[3:9]
    assert counts["count"].to_list() == [200, 50, 0, 0, 100, 200]
    assert counts["mappability"].to_list() == pytest.approx([1, 0.25, 0.99, 0, 0.5, 1])
    assert counts["gc"].to_list() == [0.5, 0.5, 0.5, None, 0.75, 0.75]


def test_alleles_are_those_of_samtools_mpileup(bam, saved):
    sites = sites_of(GENOME)
    counts, alleles = split_sites(pc.coverage(bam, sites=saved("s.vcf", vcf(sites[::-1])), bin_size=1000))
    seen = pileup(bam)
    expected = [
        (chrom, at, seen[chrom, at][ref], seen[chrom, at][alt])
        for chrom, at, ref, alt in sites
        if (chrom, at) in seen
    ]
    assert alleles["chrom", "start", "ref_count", "alt_count"].rows() == [
        row for row in expected if sum(row[2:])
    ]
    assert alleles["alt_count"].sum() > 100
    assert_frame_equal(counts, pc.coverage(bam, bin_size=1000))


@pytest.mark.parametrize("distance", [0, 20, 70])
def test_a_molecule_counts_once_where_its_mates_overlap(tmp_path, saved, distance):
    read = Read("chr1", 100, bases="G" * 50, qualities="I" * 50)
    pair = [
        read._replace(flag=0x63, mate_start=100 + distance, fragment=50 + distance),
        read._replace(flag=0x93, start=100 + distance, mate_start=100, fragment=-50 - distance),
    ]
    sites = saved("s.vcf", vcf(("chr1", start, "A", "G") for start in range(300)))
    counts, alleles = split_sites(pc.coverage(write_reads(tmp_path / "a.bam", LENGTHS, pair), sites=sites))
    covered = {*range(100, 150), *range(100 + distance, 150 + distance)}
    assert dict(alleles["start", "alt_count"].rows()) == dict.fromkeys(covered, 1)
    assert counts["count"].sum() == 1


def test_the_command_writes_a_table_that_reads_back(cli, bam, fasta, saved, tmp_path):
    options = {
        "fasta": fasta,
        "targets": saved("t.bed", TARGETS),
        "sites": saved("s.vcf", vcf(sites_of(GENOME))),
    }
    flags = [word for name, path in options.items() for word in (f"--{name}", path)]
    assert "on 4 targets" in cli("coverage", bam, *flags, "-o", tmp_path / "counts.tsv").err
    written, counted = (
        split_sites(pc.read_probes(tmp_path / "counts.tsv")),
        split_sites(pc.coverage(bam, **options)),
    )
    for found, expected in zip(written, counted, strict=True):
        assert_frame_equal(found[expected.columns], expected, check_dtypes=False)
    assert_frame_equal(pc.read_alleles(tmp_path / "counts.tsv"), counted[1])


def test_alignment_files_are_known_by_their_content(bam, fasta, saved, tmp_path):
    assert is_alignment_file(shutil.copy(bam, tmp_path / "reads.dat"))
    assert is_alignment_file(saved("empty.bam", b""))
    others = [
        fasta,
        tmp_path,
        tmp_path / "absent",
        saved("a.tsv.gz", gzip.compress(b"BAM\tx")),
        saved("b.tsv", "CRAM\tx"),
    ]
    assert not any(map(is_alignment_file, others))


class TestBadInput:
    @pytest.mark.parametrize("kept", [0.001, 0.5, 0.9999])
    def test_truncated_files(self, bam, fasta, saved, tmp_path, kept):
        for path in (bam, write_reads(tmp_path / "s1.cram", LENGTHS, READS, "-T", fasta)):
            content = path.read_bytes()
            with pytest.raises(pc.InputError, match=r"cut\.\w+: the file is truncated"):
                pc.coverage(saved("cut" + path.suffix, content[: int(kept * len(content))]), fasta=fasta)

    def test_a_cram_file_whose_header_lacks_a_contig(self, fasta, saved, tmp_path, capfd):
        cram = write_reads(tmp_path / "s1.cram", LENGTHS, READS, "-T", fasta, "-O", "cram,level=0")
        with pytest.raises(pc.InputError, match="damaged: its reads do not fit its header"):
            pc.coverage(
                saved("a.cram", cram.read_bytes().replace(b"@SQ\tSN:chr2", b"@CO\tSN:chr2")), fasta=fasta
            )
        assert not capfd.readouterr().err

    def test_a_last_read_that_is_cut_short_in_whole_blocks(self, bam, saved):
        short = saved("short", gzip.compress(gzip.decompress(bam.read_bytes())[:-9]))
        with pytest.raises(pc.InputError, match="truncated"):
            pc.coverage(saved("cut.bam", reblocked(short, [5000])))

    def test_a_changed_byte_is_noticed_or_changes_nothing(self, bam, fasta, saved, tmp_path):
        rng, refused = random.Random(0), 0
        for path in (bam, write_reads(tmp_path / "s1.cram", LENGTHS, READS, "-T", fasta)):
            expected = pc.coverage(path, fasta=fasta)["count"].to_list()
            for reach in [300, path.stat().st_size] * 15:
                content = bytearray(path.read_bytes())
                content[rng.randrange(reach)] ^= rng.randrange(1, 256)
                try:
                    assert (
                        pc.coverage(saved("damaged", bytes(content)), fasta=fasta)["count"].to_list()
                        == expected
                    )
                except pc.InputError:
                    refused += 1
        assert refused > 40

    def test_a_cram_file_without_its_own_fasta(self, fasta, tmp_path):
        cram = write_reads(tmp_path / "s1.cram", LENGTHS, READS, "-T", fasta)
        masked = write_fasta(tmp_path / "masked.fa", GENOME | {"chr2": "N" * LENGTHS["chr2"]})
        partial = write_fasta(tmp_path / "partial.fa", {"chr1": GENOME["chr1"]})
        for given, cause in [
            (None, "needs the FASTA"),
            (masked, "bases differ"),
            (partial, "chr2, which the FASTA lacks"),
        ]:
            with pytest.raises(pc.InputError, match=cause):
                pc.coverage(cram, fasta=given)

    @pytest.mark.parametrize(
        ("genome", "cause"),
        [
            ({"1": "A" * 20_400}, "chr1 has 20,500 bases here, but 20,400 in .* different genome builds"),
            ({"NC_000001.11": "A" * 20_500}, "aligned to chr1, chr2, but .* holds NC_000001.11"),
            ({"chr1": "A" * 20_500}, r"lacks chr2, with \d+% of the reads"),
        ],
    )
    def test_a_fasta_of_another_genome(self, bam, tmp_path, genome, cause):
        with pytest.raises(pc.InputError, match=cause):
            pc.coverage(bam, fasta=write_fasta(tmp_path / "other.fa", genome))

    def test_files_of_two_builds(self, bam, tmp_path):
        other = write_reads(tmp_path / "other.bam", LENGTHS | {"chr2": 9001}, READS)
        with pytest.raises(pc.InputError, match="different genome builds"):
            pc.coverage([bam, other])

    @pytest.mark.parametrize(
        ("targets", "cause"),
        [("chr2\t9500\t9600\n", "chr2:9,501.*another genome build"), ("2L\t5\t90\n", "targets lie on 2L")],
    )
    def test_targets_beyond_the_genome(self, bam, saved, targets, cause):
        with pytest.raises(pc.InputError, match=cause):
            pc.coverage(bam, targets=saved("t.bed", targets))

    @pytest.mark.parametrize("bin_size", [None, 12_345])
    def test_targets_beside_the_captured_reads(self, tmp_path, saved, bin_size):
        exons = range(10_000, 400_000, 10_000)
        reads = evenly("chr1", 0, 400_000, 150) + [Read("chr1", start) for start in exons] * 60
        path = write_reads(tmp_path / "a.bam", {"chr1": 400_000}, reads)
        right, shifted = ("".join(f"chr1\t{at + by}\t{at + by + 100}\n" for at in exons) for by in (0, 3300))
        assert pc.coverage(path, targets=saved("t.bed", right), bin_size=bin_size)["target"].sum() == len(
            exons
        )
        with pytest.raises(pc.InputError, match=r"pile up elsewhere.*another genome build"):
            pc.coverage(path, targets=saved("t.bed", shifted), bin_size=bin_size)

    def test_sites_of_another_build(self, bam, saved):
        with pytest.raises(pc.InputError, match=r"neither of their alleles.*another genome build"):
            pc.coverage(bam, sites=saved("s.vcf", vcf(sites_of(GENOME, shift=3))))

    @pytest.mark.parametrize(
        ("reads", "cause"),
        [
            ([], "holds no primary alignment"),
            ([Read("chr1", 5, flag=4), Read("chr1", 5, flag=0x400)], "1 unmapped, 1 marked as duplicates"),
            ([Read("chr1", 5, mapq=3)] * 2, "2 with a mapping quality below 20"),
        ],
    )
    def test_no_usable_reads(self, tmp_path, reads, cause):
        with pytest.raises(pc.InputError, match=f"a.bam: it has no usable reads: .*{cause}"):
            pc.coverage(write_reads(tmp_path / "a.bam", LENGTHS, reads))

    def test_other_files_and_options(self, bam, fasta, tmp_path):
        unaligned = write_reads(tmp_path / "u.bam", {}, [Read("*", -1, "*", flag=4)])
        huge = write_reads(tmp_path / "h.bam", {"chr1": 10**9}, READS[:1])
        for path, options, cause in [
            (fasta, {}, "not a BAM or CRAM file"),
            (tmp_path, {}, "not from folders"),
            (tmp_path / "absent.bam", {}, "No such file"),
            (unaligned, {}, "not aligned"),
            ([bam, bam], {}, "samples of one name"),
            (huge, {"bin_size": 1}, "the limit is 50,000,000"),
            (bam, {"bin_size": 0}, "bin_size must be"),
            (bam, {"sites": fasta}, "sites are read from a VCF file"),
        ]:
            with pytest.raises(pc.InputError, match=cause):
                pc.coverage(path, **options)


class TestRealReads:
    @pytest.mark.parametrize(
        "name", ["madseq/normal.bam", "samplot/NA12889_restricted.bam", "cnvkit/na12878-chrM-Y-trunc.cram"]
    )
    def test_counts_equal_samtools(self, reference_data, tmp_path, name):
        path, fasta = reference_data / "reads" / name, None
        if path.suffix == ".cram":
            fasta = shutil.copy(path.with_name("chrM-Y-trunc.hg19.fa"), tmp_path)
        expected = samtools_counts(path, 10_000, *(["-T", fasta] if fasta else []))
        assert nonzero(pc.coverage(path, fasta=fasta, bin_size=10_000)) == expected

    def test_a_known_deletion_shows(self, reference_data):
        bins = pl.DataFrame(
            {"chrom": "4", "start": [115_925_000, 115_929_000], "end": [115_927_000, 115_931_000]}
        )
        beside, within = pc.coverage(reference_data / "reads/samplot/NA12889_restricted.bam", bins=bins)[
            "count"
        ]
        assert within < beside / 20

    def test_alleles_are_close_to_samtools_which_weighs_overlapping_mates(self, reference_data):
        folder = reference_data / "reads/madseq"
        counts = pc.coverage(
            folder / "normal.bam", targets=folder / "target.bed", sites=folder / "normal.vcf.gz"
        )
        seen, alleles = pileup(folder / "normal.bam"), split_sites(counts)[1]
        theirs = pl.Series([seen[place].total() for place in alleles["chrom", "start"].rows()])
        ours = alleles["ref_count"] + alleles["alt_count"]
        assert alleles.height > 50
        assert (ours - theirs).abs().sum() < 0.03 * theirs.sum()


def test_captured_reads_without_targets_get_a_warning(tmp_path, bam):
    pc.simulate_reads(tmp_path, panel=True, reads=50_000, normals=0)
    with pytest.warns(UserWarning, match="give the captured regions as --targets"):
        pc.coverage(tmp_path / "tumour.bam")
    with warnings.catch_warnings(action="error"):
        pc.coverage(tmp_path / "tumour.bam", targets=tmp_path / "panel.bed")
        pc.coverage(bam)
