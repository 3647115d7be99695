"""Gene labels, stacked regions, and the heat map's clusters and sample sheet."""

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.cluster.hierarchy import leaves_list, linkage

import parsicnv as pc

SEGMENT = ["sample", "chrom", "start", "end", "state", "log2"]


@pytest.fixture(scope="module")
def panel():
    """The probes name a gene for each ten of them."""
    rng, row = np.random.default_rng(0), pl.int_range(900)
    name = pl.when(row % 10 < 8).then(pl.format("G{}", row // 10)).otherwise(pl.lit("Antitarget"))
    bins = pl.select(chrom=(row // 300 + 1).cast(pl.String), start=row % 300 * 10_000, gene=name)
    first, second = rng.normal(0, 0.08, (2, 900))
    first[100:120] += 2.5
    first[400:460] += 2
    first[600:800] += 0.5
    second[250:260] -= 1
    parts = (
        bins.with_columns(sample=pl.lit(name), log2=values) for name, values in [("a", first), ("b", second)]
    )
    return pc.call(pl.concat(parts).with_columns(end=pl.col("start") + 10_000))


def labels(ax):
    return [text.get_text() for text in ax.texts]


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_amplified_and_deleted_genes_are_labelled_but_not_those_of_a_broad_gain(panel):
    first, second = pc.plot.genome(panel).figure.axes
    assert labels(first) == ["G10, G11", "G40 … G45 (6)"]
    assert labels(second) == ["G25"]
    assert first.texts[0].get_position()[0] == pytest.approx(1.1e6, rel=0.01)
    assert second.texts[0].get_position()[1] < -1


def test_labels_that_are_asked_for_do_not_overlap(panel):
    asked = [f"g{number}" for number in range(8, 14)]
    ax = pc.plot.genome(panel, sample="a", labels=asked)
    FigureCanvasAgg(ax.figure).draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert sorted(labels(ax)) == sorted(name.upper() for name in asked)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_gene_that_the_probes_name_is_a_place_and_samples_are_stacked(panel):
    ax = pc.plot.region(panel, "G10", ["b", "a"])
    *samples, genes = ax.figure.axes
    assert [row.get_title("left")[0] for row in samples] == ["b", "a"]
    assert {row.get_xlim() for row in ax.figure.axes} == {(760_000, 1_320_000)}
    assert samples[0].get_ylim() == samples[1].get_ylim()
    assert [text.get_text() for text in genes.texts if text.get_weight() == "bold"] == ["G10"]
    for plot in (pc.plot.stack, pc.plot.frequency, pc.plot.heatmap):
        assert plot(panel, "G10").get_xlim() == ax.get_xlim()


def test_a_feature_that_names_several_genes_is_found_by_each(panel):
    genes = pl.DataFrame({"chrom": ["1"], "start": 1_000_000, "end": 1_080_000, "name": "MDM2,CPM"})
    assert pc.plot.region(panel, "CPM", genes=genes).get_xlim() == (760_000, 1_320_000)


def test_close_genes_share_a_tick_above_the_heat_map(panel):
    genes = pl.DataFrame({"chrom": "1", "start": [10, 2_000_000, 900], "name": ["A", "C", "B"]})
    ax = pc.plot.heatmap(panel, genes=genes.with_columns(end=pl.col("start") + 500), labels=["A", "B", "C"])
    assert [label.get_text() for label in ax.child_axes[0].get_xticklabels()] == ["A, B", "C"]


def test_a_doubtful_baseline_shows_its_rival(panel):
    samples = panel.samples.with_columns(
        qc_flags=pl.lit("doubtful baseline"), rival_shift=pl.col("shift") + 0.5
    )
    ax = pc.plot.genome(pc.Result(panel.segments, panel.probes, samples), "a")
    assert [line.get_ydata()[0] for line in ax.lines if line.get_linestyle() == "--"] == [pytest.approx(0.5)]


@pytest.fixture(scope="module")
def cohort():
    """Twelve samples with a level on each of five chromosomes of one length."""
    levels = np.random.default_rng(0).uniform(-1, 1, (12, 5))
    rows = [
        (f"s{sample}", str(chrom + 1), 0, 1000, "gain" if level > 0 else "loss", level)
        for (sample, chrom), level in np.ndenumerate(levels)
    ]
    return pl.DataFrame(rows, SEGMENT, orient="row"), levels


def test_the_heat_map_orders_its_rows_as_wards_method_does(cohort):
    segments, levels = cohort
    order = leaves_list(linkage(levels, "ward"))
    ax = pc.plot.heatmap(segments.sample(fraction=1, shuffle=True, seed=1))
    assert rows_of(ax) == [f"s{number}" for number in order]
    np.testing.assert_allclose(ax.images[0].get_array()[:, 0], levels[order, 0])
    assert rows_of(pc.plot.heatmap(segments, samples=["s3", "s1", "s2"])) == ["s3", "s1", "s2"]


def test_the_sheets_colours_follow_their_samples(cohort):
    sheet = pl.DataFrame({"sample": [f"s{number}" for number in range(11)], "age": range(11), "same": "x"})
    sheet = sheet.with_columns(group=pl.format("${}$", pl.col("age") % 2), note=pl.format("n{}", "age"))
    ax = pc.plot.heatmap(cohort[0], sample_sheet=sheet.reverse())
    strips = ax.child_axes[0]
    assert [label.get_text() for label in strips.get_xticklabels()] == ["age", "group"]
    colors = dict(zip(rows_of(ax), np.asarray(strips.images[0].get_array()), strict=True))
    assert (colors.pop("s11") == 1).all()
    assert np.all(np.diff([colors[name][0].sum() for name in sheet["sample"]]) < 0)
    key = ax.artists[1]
    assert [text.get_text() for text in key.get_texts()] == ["group:", r"\$0\$", r"\$1\$"]
    for name, (_, group) in colors.items():
        assert tuple(group) == key.legend_handles[1 + int(name[1:]) % 2].get_color()
    with pytest.raises(pc.InputError, match="note has more than 10 groups"):
        pc.plot.heatmap(cohort[0], sample_sheet=sheet, columns="note")
    with pytest.raises(pc.InputError, match="names none of the samples"):
        pc.plot.heatmap(cohort[0], sample_sheet=sheet.with_columns(sample="note"))


def test_many_samples_without_a_call_are_clustered():
    rows = [(f"s{number}", "1", 0, 1000, "neutral", 0.0) for number in range(1500)]
    ax = pc.plot.heatmap(pl.DataFrame(rows, SEGMENT, orient="row"))
    assert len(ax.child_axes[0].collections[0].get_segments()) == 1499
