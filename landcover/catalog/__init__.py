"""Imagery and labels from a STAC catalogue. Needs the `fetch` extra."""
