"""How results and models show in a notebook: plain HTML, without scripts."""

import base64

from parsicnv.calling.quality import FLAGS, with_flags
from parsicnv.reporting.rendering import model_fragment, template
from parsicnv.results.result import Result

_ROWS, _PANELS = 10, 3
_CALL_COLUMNS = (
    "sample",
    "chrom",
    "start",
    "end",
    "state",
    "n_probes",
    "log2",
    "confidence",
    "q_value",
    "copy_number",
)


def notebook_html(shown: object) -> str:
    return _result_html(shown) if isinstance(shown, Result) else _model_html(shown)


def _result_html(result: Result) -> str:
    from parsicnv.plot import genome
    from parsicnv.plot.canvas import png_of

    calls = result.calls
    largest = calls.sort("n_probes", descending=True, maintain_order=True).head(_ROWS)
    picture = png_of(genome(result, result.samples["sample"].head(_PANELS).to_list()))
    return template("notebook.html").render(
        result=result,
        samples=with_flags(result.samples).head(_ROWS).to_dicts(),
        flags=FLAGS,
        calls=largest.select(name for name in _CALL_COLUMNS if name in calls.columns),
        n_calls=calls.height,
        picture=base64.b64encode(picture).decode(),
    )


def _model_html(model: object) -> str:
    return template("notebook.html").render(result=None, model=model_fragment(model))
