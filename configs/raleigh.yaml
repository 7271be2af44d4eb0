# The demo's scene. Paths start from this file's folder.
#   landcover train --config configs/raleigh.yaml --out my-run
image: ../data/raleigh_landsat7.tif
labels: ../data/raleigh_strata.tif
legend: ../data/raleigh_legend.csv
