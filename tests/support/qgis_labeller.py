"""Runs inside the QGIS window: labels two points through the project's own action, and then cancels."""

import json
import os
import sys
import traceback
from pathlib import Path

from qgis.core import QgsExpressionContext, QgsExpressionContextUtils, QgsProject
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QComboBox, QLabel
from qgis.utils import iface

folder, seen = Path(os.environ["LABELLER_OUT"]), []


def answer():
    if (form := QApplication.activeModalWidget()) is None:
        return
    centre = iface.mapCanvas().center()
    fields = [label.text() for label in form.findChildren(QLabel) if label.isVisible() and label.text()]
    seen.append({"centre": [centre.x(), centre.y()], "fields": fields})
    if len(seen) == 3:
        QApplication.primaryScreen().grabWindow(0).save(str(folder / "window.png"))
        form.reject()
        return
    (choices,) = [box for box in form.findChildren(QComboBox) if box.isVisible()]
    choices.setCurrentIndex(choices.findText("wetland"))
    form.accept()


def label():
    try:
        (layer,) = QgsProject.instance().mapLayersByName("Points to label")
        timer = QTimer(interval=1500, timeout=answer)
        timer.start()
        layer.actions().actions()[0].run(
            QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
        )
        (folder / "seen.json").write_text(json.dumps(seen))
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(0)


iface.mainWindow().resize(1400, 900)
QTimer.singleShot(1000, label)
