from typing import Annotated

import landcover
from landcover.cli import options
from landcover.cli.printing import near


def export(
    run: options.Run,
    out: Annotated[str, options.text("The file to write.", "MODEL.onnx")],
    overwrite: options.Overwrite = False,
) -> None:
    """Save a model as ONNX, for the Deepness QGIS plugin."""
    print(f"Wrote {near(landcover.export(**locals()))}")
