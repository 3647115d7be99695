"""parsicnv simulate"""

import argparse
from pathlib import Path

from parsicnv.cli.console import counted, emit, say
from parsicnv.files.atomic import replacing
from parsicnv.simulation.profiles import KINDS, simulate


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = "tiling: thousands of short losses; tumour: long segments under waves; flat: no change"
    parser.add_argument("kind", choices=KINDS, help=kinds)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="TSV or .parquet; by default, standard output"
    )
    parser.add_argument("--probes", type=int, default=364_339, metavar="N", help="default 364339")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default 0")
    parser.add_argument("--sample", metavar="NAME", help="by default simulated-KIND-SEED")


def run(args: argparse.Namespace) -> None:
    probes = simulate(args.kind, args.probes, seed=args.seed, sample=args.sample)
    if args.output and args.output.suffix.lower() == ".parquet":
        with replacing(args.output) as draft:
            probes.write_parquet(draft)
    else:
        emit(probes, args.output)
    changed = probes.filter(probes["truth"] != "neutral").height
    say(f"simulated {counted(probes.height, 'probe')}, {changed:,} of them changed; see the column truth")
