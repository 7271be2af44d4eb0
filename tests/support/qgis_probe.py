"""Runs under QGIS's own Python: opens a project or a layer, renders it, and prints what it found."""

import json
import sys

from qgis.core import (
    QgsApplication,
    QgsLayoutExporter,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor


def render(layers, crs, extent, path):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(crs)
    settings.setExtent(extent)
    settings.setOutputSize(QSize(500, 500))
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(path)
    return path


def corners(extent):
    return [extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()]


def describe(layer, picture):
    facts = {"valid": layer.isValid(), "crs": layer.crs().authid(), "renderer": None, "legend": []}
    if isinstance(layer, QgsVectorLayer):
        facts["features"] = layer.featureCount()
        widgets = {field.name(): field.editorWidgetSetup() for field in layer.fields()}
        facts["choices"] = {
            name: [value for entry in widget.config()["map"] for value in entry.values()]
            for name, widget in widgets.items()
            if widget.type() == "ValueMap"
        }
    elif hasattr(layer, "attributeTable") and layer.attributeTable(1):
        facts["attribute_table"] = layer.attributeTable(1).data()
    if renderer := layer.renderer():
        facts["renderer"] = renderer.type()
        if isinstance(layer, QgsVectorLayer):
            facts["legend"] = [[item.label(), item.symbol().color().name()] for item in renderer.legendSymbolItems()]
        elif renderer.type() == "paletted":
            facts["legend"] = [[item.label, item.color.name()] for item in renderer.classes()]
        facts["extent"] = corners(layer.extent())
        facts["picture"] = render([layer], layer.crs(), layer.extent(), picture)
    return facts


def describe_layout(layout, picture):
    settings = QgsLayoutExporter.ImageExportSettings()
    settings.dpi = 90
    frame, legend, bar = (layout.itemById(name) for name in ("map", "legend", "scale bar"))
    model = legend.model()
    QgsLayoutExporter(layout).exportToImage(picture, settings)
    return {
        "layers": [layer.name() for layer in frame.layers()],
        "extent": corners(frame.extent()),
        "has_grid": frame.grid().enabled() and frame.grid().intervalX() > 0,
        "legend": [entry.data(0) for node in model.rootGroup().findLayers() for entry in model.layerLegendNodes(node)],
        "linked": [item.linkedMap() is frame for item in (bar, layout.itemById("north arrow"))],
        "picture": picture,
    }


def probe(source, pictures):
    if not source.endswith(".qgz"):
        layer = QgsRasterLayer(source) if source.endswith(".tif") else QgsVectorLayer(source)
        return describe(layer, f"{pictures}/layer.png")
    project = QgsProject.instance()
    opened = project.read(source)
    view = project.viewSettings().defaultViewExtent()
    nodes = project.layerTreeRoot().findLayers()
    return {
        "opened": opened,
        "crs": project.crs().authid(),
        "layers": {
            node.name(): {"group": node.parent().name(), **describe(node.layer(), f"{pictures}/{at}.png")}
            for at, node in enumerate(nodes)
        },
        "layouts": [describe_layout(layout, f"{pictures}/layout.png") for layout in project.layoutManager().layouts()],
        "bookmarks": {mark.name(): corners(mark.extent()) for mark in project.bookmarkManager().bookmarks()},
        "picture": render(
            [node.layer() for node in nodes if node.isVisible()], project.crs(), view, f"{pictures}/all.png"
        ),
    }


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    print(json.dumps(probe(*sys.argv[1:]), default=str), flush=True)
    QgsProject.instance().clear()
    application.exitQgis()
