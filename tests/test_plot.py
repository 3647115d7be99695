import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import ndimage, stats
from sklearn.metrics import roc_auc_score

import parsicnv as pc
from parsicnv.plot.colors import ALLELE_COLORS, COLORS, DARK, LONE
from parsicnv.plot.distribution import histogram_of
from parsicnv.plot.dots import Dots
from parsicnv.plot.markov import contexts

GENES = pl.DataFrame(
    {
        "chrom": "chr10",
        "start": [70_000_000, 70_000_000, 89_000_000],
        "end": [70_400_000, 70_010_000, 89_100_000],
        "name": ["ALPHA", "ALPHA-exon", "$x$"],
        "type": ["gene", "exon", "gene"],
    }
)
BANDS = pl.DataFrame(
    {
        "chrom": "chr10",
        "start": [0, 40_000_000, 44_000_000],
        "end": [40_000_000, 44_000_000, 150_000_000],
        "name": ["p11", "q11", "q21"],
        "stain": ["gneg", "acen", "gpos75"],
    }
)
SWEEP = pl.DataFrame(
    {
        "order": [1, 2, 2, 2, 2],
        "trees": ["complete", "searched", "searched", "searched", "complete"],
        "leaves": [3, 4, 4, 6, 9],
        "bic": [9.0, 8.0, 7.0, 6.0, 7.5],
        "tpr_any_at_1pct": [0.5, 0.6, 0.8, 0.9, 0.85],
    }
)


@pytest.fixture(scope="module")
def probes(coriell_file):
    return pc.read_probes(coriell_file).filter(sample="GM05296")


@pytest.fixture(scope="module")
def result(probes):
    return pc.call(probes)


@pytest.fixture(scope="module")
def bayes(probes):
    return pc.call(probes.filter(pl.col("chrom").is_in(["9", "10", "X"])), pc.BayesianHMM(pooled=False))


@pytest.fixture(scope="module")
def tiling():
    return pc.call(pc.simulate("tiling", 20_000, sample="plant"), pc.PHMM(order=2, log_phi=-3))


@pytest.fixture(scope="module")
def tumour():
    return pc.call(pc.simulate("tumour", 4000, alleles=True), genome=pc.Genome(purity="estimate"))


@pytest.fixture(scope="module")
def normalized():
    rng = np.random.default_rng(0)
    bins = pc.simulate("flat", 4000).select("sample", "chrom", "start", "end", gc=rng.uniform(0.3, 0.7, 4000))
    return pc.call(bins.with_columns(count=rng.poisson(400 * 2 ** (3 * (bins["gc"].to_numpy() - 0.5)))))


@pytest.fixture(scope="module")
def scored():
    return pc.call(pc.simulate("tiling", 5000), pc.HMM())


def pixels(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[::-1, :, :3]


def shows(image, ax, x, y, color):
    column, row = ax.transData.transform((x, y)).astype(int)
    near = image[row - 2 : row + 3, column - 2 : column + 3]
    return (np.abs(near - 255 * np.array(to_rgb(color))).max(axis=2) < 25).any()


def written_texts(ax, folder):
    pc.plot.save(ax, folder / "plot.svg")
    return [text.text for text in ET.parse(folder / "plot.svg").iter("{http://www.w3.org/2000/svg}text")]


def cohort(rows):
    return pl.DataFrame(rows, ["sample", "chrom", "start", "end", "state", "log2"], orient="row")


def test_dots_cover_the_pixels_that_a_dilation_covers():
    rng = np.random.default_rng(0)
    figure = Figure((2, 1), 72)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, 144), ylim=(0, 72))
    ax.set_axis_off()
    x = np.append(rng.uniform(-20, 160, 300), [0.2, 50.5, 90.5, 143.5, 9.0, 9.0])
    y = np.append(rng.uniform(-20, 90, 300), [0.2, 30.5, 40.5, 71.5, np.nan, np.inf])
    layer = (np.arange(len(x)) >= 300).astype(np.uint8)
    ax.add_artist(Dots(x, y, layer, {0: ("red", "red"), 1: ("blue", "blue")}, size=5))
    disc = np.hypot(*np.mgrid[-2:3, -2:3]) <= 2.5
    expected = np.full((72, 144, 3), 255)
    for number, color in enumerate([(255, 0, 0), (0, 0, 255)]):
        hits = np.histogram2d(y[layer == number], x[layer == number], (72, 144), [(0, 72), (0, 144)])[0]
        expected[ndimage.binary_dilation(hits > 0, disc)] = color
    np.testing.assert_array_equal(pixels(ax), expected)


def test_single_probes_show_among_a_million(tmp_path):
    values = np.random.default_rng(0).normal(0, 0.2, 1_000_000)
    values[[250_000, 500_000, 750_000]] = -0.3, 0.65, 1.5
    flat = pc.call(values, pc.LeastSquares())
    events = flat.probes[[250_000, 500_000]].with_columns(
        state=pl.Series(["loss", "gain"], dtype=flat.segments["state"].dtype), n_probes=1
    )
    result = pc.Result(
        pl.concat([flat.segments, events], how="diagonal_relaxed"),
        flat.probes.with_columns(state=pl.lit("neutral")),
        flat.samples,
    )
    ax = pc.plot.genome(result, ylim=(-2, 2))
    image = pixels(ax)
    assert shows(image, ax, 250_000, -0.3, DARK["loss"])
    assert shows(image, ax, 500_000, 0.65, DARK["gain"])
    assert shows(image, ax, 750_000, 1.5, LONE["neutral"])
    assert not shows(image, ax, 700_000, 1.5, LONE["neutral"])
    for name in ("plot.svg", "plot.pdf"):
        pc.plot.save(ax, tmp_path / name)
        assert (tmp_path / name).stat().st_size < 700_000


def test_the_genome_puts_calls_on_their_chromosomes(result):
    ax = pc.plot.genome(result)
    image, lengths = pixels(ax), result.probes.group_by("chrom", maintain_order=True).agg(pl.max("end"))
    offsets = dict(zip(lengths["chrom"], lengths["end"].cum_sum() - lengths["end"], strict=True))
    assert [label.get_text().strip() for label in ax.get_xticklabels()] == list(offsets)
    assert result.calls.height >= 2
    for chrom, start, end, state, level in result.calls["chrom", "start", "end", "state", "log2"].rows():
        assert shows(image, ax, offsets[chrom] + (start + end) / 2, level, DARK[state])


def test_probes_are_drawn_centred_and_what_is_beyond_the_axis_is_marked():
    values = 3 + np.random.default_rng(0).normal(0, 0.05, 200)
    values[100] = -30
    ax = pc.plot.genome(pc.call(values, pc.CBS(center="median")))
    dots = np.concatenate([line.get_ydata() for line in ax.lines if line.get_marker() == "o"])
    assert abs(np.median(dots)) < 0.02
    assert ax.get_ylim()[0] > -6
    assert {x for line in ax.lines if line.get_marker() == "v" for x in line.get_xdata()} == {100.5}


def test_thousands_of_contigs_get_a_few_names():
    row = pl.int_range(20_000)
    contigs = pl.select(chrom=pl.format("contig{}", row // 4), start=row % 4 * 100, log2=(row % 7) / 10)
    ax = pc.plot.genome(contigs)
    pixels(ax)
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert 3 < len(boxes) < 20
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert ax.get_xlabel() == "5,000 sequences"


@pytest.mark.parametrize(
    ("place", "limits"),
    [
        ("10:60,000,001-80,000,000", (60_000_000, 80_000_000)),
        ("chr10:60-80M", (59_999_999, 80_000_000)),
        ("10:500kb-1.5Mb", (499_999, 1_500_000)),
        (("10", 5, 500), (5, 500)),
        ("alpha", (68_800_000, 71_600_000)),
    ],
)
def test_places(result, place, limits):
    assert pc.plot.region(result, place, genes=GENES).get_xlim() == limits


def test_a_region_has_bands_probabilities_and_genes(result, tmp_path):
    ax = pc.plot.region(result, 10, bands=BANDS, genes=GENES)
    texts = written_texts(ax, tmp_path)
    assert {"p11", "q21", "ALPHA", "$x$", "probability", "position on chromosome 10 (Mb)"} <= set(texts)
    assert "ALPHA-exon" not in texts
    (below,) = (other for other in ax.figure.axes if other.get_ylabel() == "probability")
    surest = result.probes.filter(chrom="10").sort("p_gain").row(-1, named=True)
    assert shows(pixels(ax), below, surest["start"], 0.8, COLORS["gain"])


@pytest.mark.parametrize("name", ["$x$", r"$\frac$ \$", "<script>", "</script>&", "_hidden"])
def test_names_stay_text(probes, tiling, name, tmp_path):
    named = pc.call(probes.with_columns(sample=pl.lit(name)))
    assert name in written_texts(pc.plot.genome(named), tmp_path)
    assert name in written_texts(pc.plot.heatmap(named), tmp_path)
    curves = dict.fromkeys([name, "other"], pc.roc([1, 2, 3], [False, False, True]))
    assert f"{name}, AUC 1.0000" in written_texts(pc.plot.roc(curves), tmp_path)


def test_a_stack_shares_its_axes_and_takes_probes_and_segments(probes, result):
    ax = pc.plot.stack({"called": result, "raw": probes, "theirs": result.segments}, "10")
    titles = [row.get_title("left") for row in ax.figure.axes]
    assert [title.split()[-1] for title in titles] == ["called", "raw", "theirs"]
    assert len({(row.get_xlim(), row.get_ylim()) for row in ax.figure.axes}) == 1


def test_every_plot_keeps_to_the_axes_that_it_is_given(
    probes, result, bayes, tiling, tumour, normalized, scored
):
    plots = [
        lambda ax: pc.plot.genome(result, ax=ax),
        lambda ax: pc.plot.region(result, "10", bands=BANDS, genes=GENES, ax=ax),
        lambda ax: pc.plot.stack({"a": result, "b": result}, ax=ax),
        lambda ax: pc.plot.histogram(result, ax=ax),
        lambda ax: pc.plot.tree(tiling, ax=ax),
        lambda ax: pc.plot.pacf(pc.pacf(probes, lags=5), ax=ax),
        lambda ax: pc.plot.roc(pc.evaluate(tiling), ax=ax),
        lambda ax: pc.plot.accuracy(SWEEP, ax=ax),
        lambda ax: pc.plot.densities(bayes, ax=ax),
        lambda ax: pc.plot.traces(bayes, ax=ax),
        lambda ax: pc.plot.events(bayes, ax=ax),
        lambda ax: pc.plot.enrichment(pc.enrich(result, GENES, unit="features"), ax=ax),
        lambda ax: pc.plot.frequency(result, ax=ax),
        lambda ax: pc.plot.heatmap(result, ax=ax),
        lambda ax: pc.plot.known(tiling, ax=ax),
        lambda ax: pc.plot.scores(scored, ax=ax),
        lambda ax: pc.plot.thresholds(pc.evaluate(tiling), ax=ax),
        lambda ax: pc.plot.purity(tumour, ax=ax),
        lambda ax: pc.plot.bias(normalized, ax=ax),
    ]
    assert len(plots) == len(pc.plot.__all__) - 1
    for plot in plots:
        ax = Figure((8, 6), 50).add_axes((0.5, 0.1, 0.4, 0.4))
        assert plot(ax) is ax
        assert ax.has_data()
        corners = np.array([panel.get_position().extents for panel in ax.figure.axes])
        assert (corners >= np.array([0.5, 0.1, 0.5, 0.1]) - 1e-9).all()
        assert (corners <= np.array([0.9, 0.5, 0.9, 0.5]) + 1e-9).all()
        assert pixels(ax).min() < 200


@pytest.mark.parametrize("df", [None, 5.0])
def test_emissions_are_the_models_densities_scaled_to_their_states(df):
    model = pc.fit(pc.simulate("tiling", 20_000), pc.PHMM(order=1, df=df))
    drawn = model.sample(100_000, seed=1)
    found = histogram_of(drawn["log2"].to_numpy(), pl.DataFrame({"log2": [-4.0, 3.0]}), model, None)
    shape = stats.norm if df is None else stats.t
    for curve, mean, sd in zip(found.curves, model.means, model.sds, strict=True):
        density = shape.pdf(found.grid, *([df] if df else []), loc=mean, scale=sd)
        expected = density * (drawn["state"] == curve.name).sum() * (found.edges[1] - found.edges[0])
        np.testing.assert_allclose(curve.counts, expected, rtol=0.25 if curve.name == "gain" else 0.03)


def test_without_emissions_the_curves_are_the_levels_under_the_noise():
    segments = pl.DataFrame(
        {"state": ["loss", "gain", "gain"], "log2": [-1.0, 0.4, 1.0], "n_probes": [50, 200, 100]}
    )
    found = histogram_of(np.zeros(350), segments, None, 0.2)
    assert [curve.name for curve in found.curves] == ["loss", "gain"]
    expected = 200 * stats.norm.pdf(found.grid, 0.4, 0.2) + 100 * stats.norm.pdf(found.grid, 1, 0.2)
    np.testing.assert_allclose(found.curves[1].counts / np.diff(found.edges)[0], expected, atol=6)


def test_the_tree_gives_each_context_its_row_of_transitions(tiling, tmp_path):
    model = tiling.models["plant"]
    leaves = contexts(model)
    for older, newest in np.ndindex(3, 3):
        (leaf,) = (leaf for leaf in leaves if newest in leaf.states[0] and older in leaf.states[1])
        np.testing.assert_allclose(leaf.next, model.transitions[-1][older, newest])
    assert f"Order 2: {model.n_leaves} of 9 possible leaves" in written_texts(pc.plot.tree(model), tmp_path)


def test_roc_names_the_area(tiling):
    ax = pc.plot.roc(pc.evaluate(tiling), state="loss")
    area = roc_auc_score(tiling.probes["truth"] == "loss", tiling.probes["p_loss"])
    assert float(ax.get_legend().get_texts()[0].get_text().split()[-1]) == pytest.approx(area, abs=2e-4)


def test_accuracy_averages_over_restarts():
    lines = [line.get_xydata().tolist() for line in pc.plot.accuracy(SWEEP).lines]
    assert [line for line in lines if line] == [[[3, 0.5]], [[4, 0.7], [6, 0.9]], [[9, 0.85]]]
    assert pc.plot.accuracy(SWEEP.drop("tpr_any_at_1pct")).get_ylabel() == "BIC"


@pytest.mark.parametrize(
    ("scored_on", "drawn"),
    [(["loss", "any"], "losses"), (["gain"], "gains"), (["loss", "gain", "any"], "losses and gains")],
)
def test_accuracy_draws_the_state_that_the_sweep_was_scored_on(scored_on, drawn):
    table = SWEEP.drop("tpr_any_at_1pct").with_columns(**{f"tpr_{state}_at_1pct": 0.5 for state in scored_on})
    assert pc.plot.accuracy(table).get_ylabel() == f"{drawn} found at 1% false positives"


def test_the_shuffles_have_their_spread(probes):
    table = pc.pacf(probes, lags=5)
    (bars,) = pc.plot.pacf(table).collections
    lengths = [top[1] - bottom[1] for bottom, top in bars.get_segments()]
    np.testing.assert_allclose(lengths, 2 * table.filter(source="shuffled")["sd"])


def test_known_changes_are_counted_apart_from_the_rest():
    probes = pl.DataFrame({"chrom": "1", "start": range(0, 1000, 100), "log2": [-2.0, -2, 0.5, *[0] * 7]})
    probes = probes.with_columns(end=pl.col("start") + 100)
    # The third probe is covered by half, which is too little.
    deletion = pl.DataFrame({"chrom": ["1"], "start": 0, "end": 250})
    ax = pc.plot.known(probes, deletion, state="loss")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["the rest (8)", "known losses (2)"]
    (rest, edges, _), (lost, _, _) = (patch.get_data() for patch in ax.patches)
    at = np.searchsorted(edges, [-2, 0, 0.5], "right") - 1
    assert (lost[at].tolist(), rest[at].tolist()) == ([1, 0, 0], [0, 7 / 8, 1 / 8])


def test_the_calls_that_pass_lie_beyond_the_hyperbola(scored):
    failed, passed, hyperbola = pc.plot.scores(scored, max_score=0.05).lines[:3]
    losses = scored.calls.filter(state="loss")
    assert len(passed.get_xdata()) == (losses["score_value"] <= 0.05).sum() > 0
    score = hyperbola.get_xydata().prod(axis=1)[0]
    assert passed.get_xydata().prod(axis=1).max() == pytest.approx(score)
    assert failed.get_xydata().prod(axis=1).min() > score


def test_thresholds_show_each_rate(tiling):
    evaluation = pc.evaluate(tiling, state="loss")
    rows = pc.plot.thresholds(evaluation).figure.axes
    for row, rate in zip(rows, ["tpr", "precision", "fpr"], strict=True):
        np.testing.assert_array_equal(
            row.lines[0].get_xydata(), evaluation.thresholds["delta", rate].to_numpy()
        )


def test_a_tumour_shows_its_alleles_and_both_copy_numbers(tumour):
    ax = pc.plot.region(tumour, "6")
    image, rows = pixels(ax), {row.get_ylabel(): row for row in ax.figure.axes}
    loh = tumour.segments.filter("loh", chrom="6").sort("n_probes").row(-1, named=True)
    x = (loh["start"] + loh["end"]) / 2
    assert (loh["copy_number"], loh["minor_copy_number"]) == (2, 0)
    for fraction in (loh["baf"], 1 - loh["baf"]):
        assert shows(image, rows["allele fraction"], x, fraction, ALLELE_COLORS["loh"])
    assert shows(image, rows["copies"], x, 2.08, ALLELE_COLORS["total"])
    assert shows(image, rows["copies"], x, -0.08, ALLELE_COLORS["minor"])
    assert not shows(image, rows["copies"], x, 0.92, ALLELE_COLORS["minor"])


def test_the_purity_plot_is_darkest_at_the_truth(tumour):
    (mesh,) = pc.plot.purity(tumour).collections
    best = np.unravel_index(mesh.get_array().argmin(), mesh.get_array().shape)
    ploidy, purity = mesh.get_coordinates()[best]
    assert purity == pytest.approx(0.7, abs=0.06)
    assert ploidy == pytest.approx(tumour.probes["true_copy_number"].mean(), abs=0.2)


def test_the_bias_plot_shows_a_planted_slope_and_its_removal(normalized):
    noise, *panels = pc.plot.bias(normalized).figure.axes
    (gc,) = (panel for panel in panels if panel.get_xlabel() == "GC content")
    slopes = [np.polyfit(*lines.get_segments()[0].T, 1)[0] for lines in gc.collections]
    assert slopes == pytest.approx([3, 0], abs=0.15)
    before, after = (line.get_ydata()[0] for line in noise.lines)
    assert before > 3 * after


def test_events_can_lie_under_another_methods_levels(bayes):
    other = bayes.segments.with_columns(log2=1.25)
    ax = pc.plot.events(bayes, "10", segments=other)
    assert 1.25 in np.concatenate([line.get_ydata() for line in ax.lines])


def test_the_posterior_is_shown_for_the_most_changed_autosome(bayes):
    ax = pc.plot.densities(bayes)
    assert ax.get_title("left").endswith("chromosome 10")
    x, y = ax.lines[2].get_data()
    assert x[y.argmax()] == pytest.approx(bayes.calls.filter(chrom="10")["log2"][0], abs=0.05)


def test_cohort_plots_keep_a_call_of_one_base():
    rows = [(f"s{number}", "1", 0, 10**8, "neutral", 0.1) for number in range(1, 3001)]
    rows[1500:1501] = [
        ("s1501", "1", 0, 10**7, "neutral", 0.0),
        ("s1501", "1", 10**7, 10**7 + 1, "loss", -2.0),
    ]
    ax = pc.plot.heatmap(cohort(rows), cluster=False)
    assert shows(pixels(ax), ax, 10**7, 1500, DARK["loss"])
    assert np.count_nonzero(ax.images[0].get_array()) == 1
    (steps,) = pc.plot.frequency(cohort(rows[1498:1503])).patches
    shares, edges, _ = steps.get_data()
    assert shares.min() == -0.25
    assert edges[shares.argmin()] <= 10**7 < edges[shares.argmin() + 1]


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda result: pc.plot.genome(result, "nobody"), "no sample nobody; the samples are: GM05296"),
        (lambda result: pc.plot.genome(result, ylim=(1, 0)), "ylim"),
        (lambda result: pc.plot.genome("results/"), "probes must be a frame"),
        (lambda result: pc.plot.region(result, "77"), "77 is no chromosome"),
        (lambda result: pc.plot.region(result, "10:9-5"), "region's end"),
        (lambda result: pc.plot.region(result, "10", bands=GENES), "lack the column stain"),
        (lambda result: pc.plot.tree(result), "no state-context tree"),
        (lambda result: pc.plot.genome(result, "a", sample="b"), "either sample or samples"),
        (lambda result: pc.plot.genome(result, labels="EGFR"), "cannot label EGFR: the probes name no genes"),
        (lambda result: pc.plot.genome(result, genes=GENES, labels="EGFR"), "no such name"),
        (lambda result: pc.plot.bias(result), "normalised"),
        (lambda result: pc.plot.purity(result), "purity was estimated"),
        (lambda result: pc.plot.scores(result), "Score-values"),
        (lambda result: pc.plot.known(result), "needs the known changes"),
        (lambda result: pc.plot.traces(result), "Bayesian"),
        (lambda result: pc.plot.pacf(result.segments), "lack the column source"),
        (lambda result: pc.plot.save(pc.plot.genome(result), "plot.gif"), r"\.png, \.svg or \.pdf"),
        (lambda result: pc.plot.save(pc.plot.genome(result), "plot.png", dpi=1e6), "dpi"),
    ],
)
def test_mistakes_are_named(result, plot, message):
    with pytest.raises(pc.InputError, match=message):
        plot(result)


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_same_plot_gives_the_same_file(tiling, suffix, magic, tmp_path):
    first, second = (tmp_path / f"{name}.{suffix}" for name in "ab")
    for path in (first, second):
        pc.plot.save(pc.plot.genome(tiling), path)
    assert first.read_bytes().startswith(magic)
    assert first.read_bytes() == second.read_bytes()


def test_axes_show_in_a_notebook(result):
    assert pc.plot.histogram(result)._repr_png_().startswith(b"\x89PNG")


def test_matplotlib_is_loaded_only_for_plots_and_pyplot_never(tmp_path):
    script = """
import sys, parsicnv as pc
result = pc.call(pc.simulate(probes=500))
pc.report(result, "report.html")
assert not {"matplotlib", "scipy"} & set(sys.modules)
pc.plot.save(pc.plot.genome(result), "genome.png")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_one_samples_amplification_does_not_flatten_the_others_genomes():
    flat = pc.simulate("flat", 1000, sample="flat")
    amplified = flat.with_columns(sample=pl.lit("high"), log2=pl.col("log2") + 5 * (pl.col("chrom") == "7"))
    apart = pc.plot.genome(pl.concat([flat, amplified]))
    together = pc.plot.stack({"flat": flat, "high": amplified})
    assert apart.get_ylim()[1] < 2 < 5 < together.get_ylim()[1]
