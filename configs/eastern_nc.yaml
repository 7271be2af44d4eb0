# Eastern North Carolina, from the files of `landcover fetch`. See docs/tutorial.md.

# Swamp forest counts as forest, so that its turning to marsh shows as change.
legend: ccap-marsh

# The model will map other years, with other haze and other water levels.
augment:
  - RandomBrightnessContrast: {brightness_limit: 0.03, contrast_limit: 0.08, p: 0.5}
