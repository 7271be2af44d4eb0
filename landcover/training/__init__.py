"""From scenes and labels to a run folder. `step`, `optimiser`, `tiles` and `store` need no GDAL."""
