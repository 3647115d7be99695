"""The formats in which other tools write segments, and which column holds what in each."""

import re

import numpy as np

from parsicnv.errors import InputError
from parsicnv.io.read.columns import ROLES, names_annotation
from parsicnv.io.read.formats.base import BED_COLUMNS, Format, Traits, first_match
from parsicnv.io.read.places import BaseEvidence, Bounds, closed_intervals
from parsicnv.io.read.roles import Chosen, Roles, assign, describe_columns, require_place
from parsicnv.io.read.segment_states import state_of
from parsicnv.io.table import Table

_NAMES = {
    "value": "segmean segmentmean log2copyratioposterior50 meanlog2copyratio "
    + " ".join(ROLES["value"])
    + " segmedianlogr medianlogr cnlrmedian segmedian segcn mean median value ratio",
    "n_probes": "nprobes nummark numprobes probes numpointscopyratio nummarkers markers numsnp bins nbins",
    "state": "state call status type svtype event",
    "copies": "cn copynumber copies totalcopies totalcn totalcopynumber tcnem tcn cnt"
    " modaltotalcn modalcn ntotal ntot cntotal cntot totcn",
    "major": "major majorcopynumber majorcn nmajor nmaj1a cn1 majorallelecopynumber modalhscn2 cnmajor"
    " majorcopies majcn nmaj na",
    "minor": "minor minorcopynumber minorcn nminor nmin1a cn2 lcnem lcn minorallelecopynumber modalhscn1"
    " cnminor minorcopies mincn nmin nb",
    "baf": "baf",
    "loh": "loh",
    "cell_fraction": "cellfraction",
}
_USUAL_NAMES = {role: ROLES[role] for role in ("sample", "chrom", "start", "end", "location")} | {
    role: tuple(names.split()) for role, names in _NAMES.items()
}
_SEG = {"sample": "1", "chrom": "2", "start": "3", "end": "4"}
_OWN_COLUMNS = {
    name: name.replace("_", "")
    for name in (
        "class",
        "confidence",
        "start_low",
        "start_high",
        "end_low",
        "end_high",
        "normal_log2",
        "genes",
    )
}


def _is_own(file: Traits) -> bool:
    return file.has_columns("sample", "chrom", "start", "end", "state", "nprobes")


def _has_seg_header(file: Traits) -> bool:
    return file.has_columns("locstart|segmean|segmentmean|nummark") or file.is_igv_copy_number


def _is_plain_with_samples(file: Traits) -> bool:
    return file.has_columns("sample", "chrom", "start", "end", "state|nprobes|log2")


def _is_penncnv_table(file: Traits) -> bool:
    """PennCNV's calls as a table have the sample where Control-FREEC has the state, and then two markers."""
    return file.has_shape(".iiittt.*") and not any(map(state_of, file.table.top(4)))


def _is_cnvkit_bed(file: Traits) -> bool:
    """In place of a name and a score, CNVkit writes the sample and the copy number."""
    if not file.has_shape(".iiti") or len(file.table.rows) < 2:
        return False
    names, numbers = set(file.table.top(3)), set(file.table.top(4))
    return len(names) == 1 and not state_of(*names) and numbers != {"0"} and max(map(len, numbers)) <= 2


_PARSICNV = Format("parsicnv", _is_own, _OWN_COLUMNS, one_based=False)
_FORMATS = (
    Format("GATK", lambda file: file.has_columns("contig", "numpointscopyratio"), one_based=True),
    Format(
        "CNVkit",
        lambda file: file.has_columns("chromosome", "start", "end", "gene", "log2"),
        {"genes": "gene"},
        one_based=False,
        sample_suffix=r"\.(call|segmetrics)$",
    ),
    Format("Sequenza", lambda file: file.has_columns("cnt", "a", "b"), {"minor": "b"}, one_based=True),
    Format("SEG", _has_seg_header, one_based=True),
    _PARSICNV,
    Format("table", _is_plain_with_samples, one_based=False),
    Format("SEG", lambda file: file.table.has_header and file.has_suffix("seg"), one_based=True),
    Format("GDC or ASCAT", lambda file: file.has_columns("gdcaliquot|nmajor|nmaj1a"), one_based=True),
    Format(
        "another caller",
        lambda file: file.has_columns("startpos|startpositionbp|modaltotalcn|nexons|minorallelecopynumber"),
        one_based=True,
    ),
    Format(
        "WisecondorX",
        lambda file: file.has_columns("chr", "ratio", "zscore"),
        one_based=True,
        sample_suffix=r"_(segments|aberrations)$",
    ),
    Format(
        "PennCNV",
        _is_penncnv_table,
        BED_COLUMNS | {"copies": "4", "sample": "5", "n_probes": "9"},
        one_based=True,
    ),
    Format(
        "Control-FREEC",
        lambda file: file.has_shape(".iiit.*") and not file.has_suffix("bed"),
        BED_COLUMNS | {"copies": "4", "state": "5"},
    ),
    Format(
        "SEG",
        lambda file: file.has_shape("..iii[in]"),
        _SEG | {"n_probes": "5", "value": "6"},
        one_based=True,
    ),
    Format(
        "SEG",
        lambda file: file.has_shape("t.ii[in]") or (file.has_shape("..ii[in]") and file.has_suffix("seg")),
        _SEG | {"value": "5"},
        one_based=True,
    ),
    Format(
        "bedGraph",
        lambda file: file.has_shape(".iin") or (file.has_shape(".iii") and file.has_suffix("bedgraph|bg")),
        BED_COLUMNS | {"value": "4"},
        one_based=False,
    ),
    Format("CNVkit's BED", _is_cnvkit_bed, BED_COLUMNS | {"sample": "4", "copies": "5"}, one_based=False),
    Format("locations", lambda file: file.starts_with_locations and file.has_shape("tn"), {"value": "2"}),
    Format("locations", lambda file: file.starts_with_locations, {"state": "2"}),
    Format("BED", lambda file: file.has_shape(".ii.*"), BED_COLUMNS | {"state": "4"}, one_based=False),
    Format("table"),
)


def recognise_segments(file: Traits, chosen: Chosen) -> tuple[Format, Roles]:
    table = file.table
    if file.is_vcf or file.has_shape(".[t_]tii....?"):
        raise InputError("segments are read from SEG, CNVkit, BED and plain tables, not from VCF or GFF")
    lists_markers = file.has_shape("tti") or (file.has_shape("tii") and file.numbers_chromosomes_in(1))
    if lists_markers and not file.starts_with_locations:
        raise InputError("this file gives the places of markers, not segments; it can serve as a probe map")
    format = first_match(_FORMATS, file)
    roles = assign(table, _USUAL_NAMES | {role: (key,) for role, key in format.columns.items()}, chosen)
    if "minor" in roles and "total" in table.keys:
        roles.setdefault("copies", table.keys.index("total"))
    if table.has_header:
        _add_igv_columns(table, roles, is_seg=format.title == "SEG", may_add_value="ignore" not in chosen)
    require_place(table, roles)
    if "end" not in roles and "location" not in roles:
        raise InputError(f"there is no end column; {describe_columns(table)}")
    return format, roles


def base_evidence(format: Format) -> BaseEvidence | None:
    """What may overrule the format's word on whether its coordinates are 1-based."""
    if format.title == "SEG":
        return _base_of_seg
    return closed_intervals if format.title == "table" else None


def _base_of_seg(starts: Bounds, ends: Bounds) -> bool | None:
    """cBioPortal's SEG has IGV's header but counts from 0. A start of 0 or segments that touch show that."""
    touching = np.count_nonzero(starts[1:] == ends[:-1])
    return False if (starts == 0).any() or 4 * touching > len(starts) else None


def _add_igv_columns(table: Table, roles: Roles, *, is_seg: bool, may_add_value: bool) -> None:
    """By IGV's rule the sample comes first and the value last, unless their names say that they are not."""
    # R's row names do not count as a column.
    first = 1 if len(table.names) > 1 and not table.names[0] else 0
    first = table.keys.index("id") if is_seg and "id" in table.keys else first
    if (is_seg or table.keys[first] == "id") and first not in roles.values():
        roles.setdefault("sample", first)
    last = max(column for column, name in enumerate(table.names) if name or not column)
    is_told_otherwise = (
        roles.keys() & {"value", "copies", "major", "minor"}
        or last in roles.values()
        or re.search("minor|major|confidence|probability", table.keys[last])
    )
    if is_seg and may_add_value and not is_told_otherwise and not names_annotation(table.names[last]):
        roles["value"] = last
