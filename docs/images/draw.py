"""Redraws the pictures in this folder: python docs/images/draw.py"""

from pathlib import Path

from PIL import Image

import parsicnv as pc

HERE = Path(__file__).parent

coriell = pc.call(pc.read_probes(HERE.parents[1] / "data" / "coriell.tsv"))
tiling = pc.call(pc.simulate("tiling"), pc.PHMM(order=3, log_phi=-5))
pictures = {
    "genome": pc.plot.genome(coriell, "GM05296"),
    "region": pc.plot.region(coriell, "10", "GM05296"),
    "tree": pc.plot.tree(tiling),
}
for name, ax in pictures.items():
    path = HERE / f"{name}.png"
    pc.plot.save(ax, path, dpi=120)
    Image.open(path).convert("RGB").save(path, optimize=True)
