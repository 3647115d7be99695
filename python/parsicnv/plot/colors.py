"""The colours of the plots and the report."""

from collections.abc import Sequence
from typing import Final

from parsicnv.data.frames import STATES

INK, MUTED, RULE, SHADE = "#24282e", "#5c636e", "#b4b9c0", "#f3f4f6"
BARS, GENE, HIGHLIGHT = "#dcdfe3", "#00785a", "#e69f00"

# Okabe and Ito's colours stay apart under every common kind of colour blindness.
SERIES: Final = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#24282e")
COLORS: Final = {"loss": "#0072b2", "neutral": "#8a8f98", "gain": "#d55e00"}
LIGHT: Final = {"loss": "#7dbbe6", "neutral": "#c3c7cd", "gain": "#f2ac78"}
DARK: Final = {"loss": "#003f6b", "neutral": "#24282e", "gain": "#8a3300"}
CLASS_COLORS: Final = COLORS | {"amplification": "#7b2d6b"}
# A probe alone on its pixel has the first of these colours, and the most crowded pixel has the second.
LONE: Final = {"loss": "#5ba8dc", "neutral": "#b0b5bc", "gain": "#ee9a5c"}
CROWDED: Final = {"loss": "#1f83c0", "neutral": "#6d737c", "gain": "#dd6c14"}
ALLELE_COLORS: Final = {"total": INK, "minor": "#009e73", "loh": "#b0468f"}
FIT_SHADES: Final = ("#ffffff", "#e6efe9", "#c5ded0", "#9cc8b1", "#6fae91", "#448f72", "#1c7055", "#00432f")
STAGE_COLORS: Final = {"before": "#e69f00", "after": "#00785a"}
# The groups of a sample sheet avoid the blue and vermilion of the calls beside them.
GROUPS: Final = (
    *("#009e73", "#f0c419", "#7b2d6b", "#88ccee", "#24282e", "#cc79a7"),
    *("#999933", "#332288", "#b4b9c0", "#8c510a"),
)


def state_colors(classes: Sequence[str]) -> list[str]:
    """A colour for each of a model's states. Several states of one class get different shades."""
    colors = []
    for name in STATES:
        shades = [(COLORS, DARK, LIGHT)[number % 3][name] for number in range(list(classes).count(name))]
        colors += shades[::-1] if name == "loss" else shades
    return colors
