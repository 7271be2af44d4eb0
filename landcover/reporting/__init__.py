"""Assessments as files that people open: a QGIS project, a page and tables. No torch."""
