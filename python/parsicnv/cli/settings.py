"""The flags that choose a method, say how reads are counted, and describe the genome.

Declaring them loads no Polars, so that `--help` answers at once.
"""

import argparse
import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parsicnv import io
from parsicnv.cli.flags import Flags, file_or_name, flag_name, given, number_or
from parsicnv.data.facts import SEXES
from parsicnv.errors import InputError
from parsicnv.methods.registry import METHOD_NAMES, load_model, method_class
from parsicnv.options import options_of

if TYPE_CHECKING:
    from parsicnv.counts.coverage import CoverageOptions
    from parsicnv.data.genome import Genome
    from parsicnv.methods.base import Method


def add_threads_option(parser: Any) -> None:
    parser.add_argument(
        "--threads", type=int, metavar="N", help="by default all cores; results do not depend on it"
    )


def add_method_options(
    parser: argparse.ArgumentParser, methods: Sequence[str], skip: Collection[str] = ()
) -> None:
    """Adds the flags of these methods. The help shows those of the chosen method alone."""
    peek = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    peek.add_argument("--method", nargs="?")
    peek.add_argument("-h", "--help", action="store_true")
    asked, rest = peek.parse_known_args(parser.get_default("arguments"))
    chosen = [name for name in methods if name == asked.method or len(methods) == 1]
    # Loading every method takes time, which is spent only if some flag is not one of the command's own.
    flags = {word.partition("=")[0] for word in rest if word.startswith("--")}
    needs_others = not asked.help and not flags <= parser._option_string_actions.keys()
    others = [name for name in methods if name not in chosen and needs_others]
    taken = set(skip)
    for name in (*chosen, *others):
        method = method_class(name)
        group = parser.add_argument_group(f"options of --method {name}")
        Flags(group, "method", method).add_declared(skip=taken, hidden=name not in chosen)
        taken.update(options_of(method))
    if not chosen:
        parser.epilog = f"Each method has options of its own: see {parser.prog} --method NAME --help."


def method_options(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, "method")


def chosen_method(args: argparse.Namespace) -> Method:
    options, model = method_options(args), getattr(args, "model", None)
    name = args.method or ("phmm" if "order" in options else METHOD_NAMES[0])
    method = load_model(model) if model else method_class(name)()
    known = options_of(method)
    # Any method takes a seed, so that one script can run them all.
    for keyword in sorted(options.keys() - known.keys() - {"seed"}):
        users = ", ".join(other for other in METHOD_NAMES if keyword in options_of(method_class(other)))
        subject = "a fitted model" if model else f"the method {method.name}"
        raise InputError(f"{flag_name(keyword)} is not an option of {subject}, but of --method {users}")
    return dataclasses.replace(method, **{name: value for name, value in options.items() if name in known})


def add_reference_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference",
        nargs="+",
        action="extend",
        type=Path,
        metavar="FILE",
        help="normal samples to compare with, or a file from `parsicnv reference`",
    )


def add_coverage_options(parser: argparse.ArgumentParser) -> None:
    add = Flags(parser.add_argument_group("sequencing"), "coverage").add
    add("fasta", "the genome, for GC correction and for CRAM files", type=Path, metavar="FILE")
    add("targets", "the captured regions of an exome or a panel", type=Path, metavar="BED")
    add("bin_size", "also between targets; by default it follows the depth", type=int, metavar="BASES")
    add("sites", "variants at which the reads' alleles are counted too", type=Path, metavar="VCF")
    add("min_mapq", "reads of a lower mapping quality are left out (default: 20)", type=int)


def coverage_options(args: argparse.Namespace) -> CoverageOptions:
    from parsicnv.counts.coverage import CoverageOptions

    return CoverageOptions(**given(args, "coverage"))


def add_genome_options(parser: argparse.ArgumentParser) -> None:
    samples = parser.add_argument_group("what you know of the samples")
    add = Flags(samples, "genome").add
    add(
        "purity",
        "the share of tumour cells; segments then get copy numbers",
        type=number_or(float, ["estimate"]),
        metavar="X|estimate",
    )
    add("ploidy", "the tumour's; by default estimated with the purity, or else 2", type=float)
    add("compression", "how an array shrinks log-ratios; 1 for sequencing, by default learnt", type=float)
    add("sex", "by default inferred from X and Y", choices=SEXES, type=str.lower)
    add("reference_sex", "of the reference, where the data cannot tell it", choices=SEXES, type=str.lower)
    samples.add_argument(
        "--sample-sheet", type=Path, metavar="FILE", help="a table with sample and any of sex, purity, ploidy"
    )
    genome = Flags(parser.add_argument_group("what you know of the genome"), "genome")
    genome.add("gaps", "regions, such as centromeres, that no segment crosses", type=Path, metavar="BED")
    genome.add("max_gap", "no segment crosses more than this without a probe", type=int, metavar="BASES")
    add_sex_chromosome_options(genome)


def add_sex_chromosome_options(flags: Flags) -> None:
    flags.add("sex_chromosomes", "by default X, Y, Z and W; '' for none", metavar="X,Y")
    flags.add(
        "pseudoautosomal",
        "these regions, or a human build such as hg38",
        type=file_or_name,
        metavar="BED|BUILD",
    )


def chosen_genome(args: argparse.Namespace) -> Genome:
    from parsicnv.data.genome import Genome

    options = given(args, "genome")
    options |= {name: io.read_features(path) for name, path in options.items() if isinstance(path, Path)}
    if getattr(args, "sample_sheet", None):
        facts = {fact: options.get(fact) for fact in ("sex", "purity", "ploidy")}
        options |= io.read_sample_sheet(args.sample_sheet, facts)
    return Genome(**options)
