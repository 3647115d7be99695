"""parsicnv simulate"""

import argparse
from pathlib import Path

from parsicnv.cli.console import counted, say
from parsicnv.cli.coverage import write_table
from parsicnv.cli.flags import Flags, flag_name, given
from parsicnv.errors import InputError
from parsicnv.files.atomic import replacing
from parsicnv.simulation.profiles import KINDS, TRIO, simulate
from parsicnv.simulation.reads import simulate_reads

_READ_KINDS = ("reads", "panel")
_KINDS_HELP = (
    "log-ratios: tiling (thousands of short losses), tumour (long segments under waves), flat (no change),"
    " cohort (tumours in two groups), trio (parents and a child); or a genome and BAM files: reads (of the"
    " whole genome), panel (captured)"
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=(*KINDS, *_READ_KINDS), metavar="KIND", help=_KINDS_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="TSV or .parquet, by default standard output; for reads, a folder",
    )
    add = Flags(parser, "common", simulate).add
    add("seed", "another seed gives other data")
    add("purity", "the share of tumour cells")

    group = parser.add_argument_group("log-ratios")
    add = Flags(group, "profile", simulate).add
    add("probes", "for each sample")
    add("sample", "by default simulated-KIND-SEED", metavar="NAME")
    add("alleles", "add B-allele frequencies")
    add("samples", "the size of a cohort")
    group.add_argument("--sample-sheet", metavar="FILE", help="where to write a cohort's groups")
    group.add_argument("--pedigree", metavar="FILE", help="where to write a trio's PED file")

    add = Flags(parser.add_argument_group("reads"), "reads", simulate_reads).add
    add("reads", "for each sample")
    add("normals", "how many; the first is the patient's own")


def run(args: argparse.Namespace) -> None:
    of_reads = args.kind in _READ_KINDS
    misplaced = list(given(args, "profile" if of_reads else "reads"))
    misplaced += ["sample_sheet"] if args.sample_sheet and args.kind != "cohort" else []
    misplaced += ["pedigree"] if args.pedigree and args.kind != "trio" else []
    if misplaced:
        raise InputError(f"{flag_name(misplaced[0])} is not an option of the kind {args.kind}")
    (_write_reads if of_reads else _write_profile)(args)


def _write_reads(args: argparse.Namespace) -> None:
    if not args.output:
        raise InputError("reads are written into a folder; name it with -o")
    truth = simulate_reads(
        args.output, panel=args.kind == "panel", **given(args, "common"), **given(args, "reads")
    )
    say(f"simulated a tumour with {counted(truth.height, 'change')}; see {args.output / 'truth.tsv'}")


def _write_profile(args: argparse.Namespace) -> None:
    probes = simulate(args.kind, **given(args, "common"), **given(args, "profile"))
    if args.sample_sheet:
        write_table(probes.select("sample", "group").unique(maintain_order=True), Path(args.sample_sheet))
    if args.pedigree:
        father, mother, child = TRIO
        # The fields are the family, the person, the father, the mother, the sex and the phenotype. 0 is
        # unknown.
        rows = [(father, 0, 0, 1), (mother, 0, 0, 2), (child, father, mother, 0)]
        with replacing(args.pedigree) as draft:
            draft.write_text("".join("\t".join(map(str, ("family", *row, 0))) + "\n" for row in rows))
    write_table(probes, args.output)
    changed = probes.filter(probes["truth"] != "neutral").height
    say(f"simulated {counted(probes.height, 'probe')}, {changed:,} of them changed; see the column truth")
