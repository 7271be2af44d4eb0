# albumentations transforms, on top of the built-in flips and quarter turns.
# Changing brightness can help a model carry over to other years.
augment:
  - RandomBrightnessContrast: {brightness_limit: 0.05, contrast_limit: 0.1, p: 0.5}
  - GaussNoise: {std_range: [0.005, 0.02], p: 0.3}
