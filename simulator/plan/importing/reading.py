"""Any kind of drawing as shapes in metres."""

from pathlib import Path

from doorwave_base.errors import InputError
from simulator.plan.importing import storeys
from simulator.plan.importing.drawing import Drawing
from simulator.plan.importing.geojson import read_geojson
from simulator.plan.importing.layers import LayerRules, quoted
from simulator.plan.importing.pictures.files import PICTURES
from simulator.plan.importing.units import Scale, metres_per_unit

MAPS = (".geojson", ".json", ".zip", ".imdf", ".osm")


def read_drawing(
    path: Path, rules: LayerRules, scale: Scale, page: int, max_thickness: float
) -> Drawing:
    """By the reader that the file's name calls for."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".dxf":
        from simulator.plan.importing.dxf import read_dxf

        drawing = read_dxf(path, rules)
    elif suffix in MAPS or path.is_dir():
        drawing = read_geojson(path, rules, is_plane=scale != Scale())
    elif path.suffix.lower() in PICTURES:
        from simulator.plan.importing.pictures.reader import read_picture

        drawing = read_picture(path, rules, scale, page, max_thickness)
    else:
        raise InputError(
            "give an image, a .pdf, .svg, .dxf, .geojson or .osm file, a ROS map's .yaml, or IMDF; "
            "save DWG as DXF"
        )
    names = {name for name, _ in drawing.layers}
    rules.check_all_matched(names)
    if not any(map(storeys.is_built, drawing.shapes)):
        hint = f"; name them with `layers={{'NAME': 'wall'}}`, from {quoted(names)}"
        raise InputError(" ".join([f"found no walls{hint if names else ''}.", *drawing.guesses]))
    if not drawing.background:
        drawing.shapes = storeys.Similarity(metres_per_unit(drawing, scale)).moved(drawing.shapes)
    return drawing
