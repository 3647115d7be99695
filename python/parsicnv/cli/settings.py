"""The options that choose a method and describe the genome."""

import argparse
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from parsicnv.data.genome import SEXES, Genome
from parsicnv.errors import InputError
from parsicnv.io import read_features
from parsicnv.io.read.sample_sheet import read_sample_sheet
from parsicnv.methods.base import Method
from parsicnv.methods.registry import METHODS, load_model
from parsicnv.options import Option, options_of

_PREFIX = "method_"


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=int, metavar="N", help="by default all cores; results do not depend on it"
    )


def add_method_options(
    parser: argparse.ArgumentParser, methods: Iterable[str], skip: Iterable[str] = ()
) -> None:
    """A flag for each option of these methods, under the heading of the methods that share it."""
    users: dict[str, dict[str, tuple[Option, object]]] = {}
    for method in methods:
        for name, declared in options_of(METHODS[method]).items():
            users.setdefault(name, {})[method] = declared
    groups: dict[str, Any] = {}
    for name, by_method in users.items():
        if name not in skip:
            title = f"options of {', '.join(by_method)}"
            groups[title] = groups.get(title) or parser.add_argument_group(title)
            groups[title].add_argument(_flag(name), dest=_PREFIX + name, **_argument(by_method))


def method_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    given = {
        name: value for name, value in vars(args).items() if name.startswith(_PREFIX) and value is not None
    }
    return {name.removeprefix(_PREFIX): value for name, value in given.items()}


def chosen_method(args: argparse.Namespace) -> Method:
    given = method_options(args)
    if getattr(args, "model", None):
        method: Method = load_model(args.model)
    else:
        method = METHODS[args.method or ("phmm" if "order" in given else "auto")]()
    known = options_of(method)
    # Any method takes a seed, so that one script can run them all.
    for name in sorted(given.keys() - known.keys() - {"seed"}):
        users = ", ".join(user for user, other in METHODS.items() if name in options_of(other))
        subject = "a fitted model" if getattr(args, "model", None) else f"the method {method.name}"
        raise InputError(f"{_flag(name)} is not an option of {subject}, but of --method {users}")
    return dataclasses.replace(method, **{name: value for name, value in given.items() if name in known})


def add_genome_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("genome").add_argument
    add("--gaps", metavar="BED", help="regions, such as centromeres, that no segment crosses")
    add("--max-gap", type=int, metavar="BASES", help="no segment crosses more than this without a probe")
    add("--sex-chromosomes", type=_names, metavar="X,Y", help="by default X, Y, Z and W; '' for none")
    add("--sex", choices=SEXES, help="of the samples; sex chromosomes are called against it")
    add("--reference-sex", choices=SEXES, help="of the reference; needed with a sample's sex")
    add("--purity", type=float, help="the share of tumour cells; segments then get a copy number")
    add("--ploidy", type=float, default=2.0, help="the tumour's copies at the neutral level (default 2)")
    add("--sample-sheet", metavar="FILE", help="a table with sample and any of sex, purity, ploidy")


def chosen_genome(args: argparse.Namespace) -> Genome:
    facts = {name: getattr(args, name) for name in ("sex", "purity", "ploidy")}
    return Genome(
        gaps=read_features(args.gaps) if args.gaps else None,
        max_gap=args.max_gap,
        sex_chromosomes=args.sex_chromosomes,
        reference_sex=args.reference_sex,
        **(read_sample_sheet(args.sample_sheet, facts) if args.sample_sheet else facts),
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _argument(by_method: dict[str, tuple[Option, object]]) -> dict[str, Any]:
    declared = next(iter(by_method.values()))[0]
    defaults = {method: default for method, (_, default) in by_method.items() if default is not None}
    same = len(set(defaults.values())) == 1 and len(defaults) == len(by_method)
    told = str(next(iter(defaults.values()))) if same else "; ".join(f"{m} {d}" for m, d in defaults.items())
    help = (declared.help + (f" (default {told})" if told else "")).replace("%", "%%")
    if declared.kind is bool:
        return {"help": help, "action": argparse.BooleanOptionalAction}
    choices = dict.fromkeys(choice for own, _ in by_method.values() for choice in own.choices)
    forms = [*choices, *{int: ["N"], float: ["X"]}.get(declared.kind, [])]
    return {"help": help, "type": _parser_of(declared.kind, choices), "metavar": "|".join(forms)}


def _parser_of(kind: type, choices: Iterable[str]) -> Callable[[str], object]:
    def parse(text: str) -> object:
        return text if text in choices else kind(text)

    # argparse shows this name in its message.
    parse.__name__ = kind.__name__
    return parse


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
