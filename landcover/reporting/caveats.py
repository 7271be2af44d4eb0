"""What a report says beside its figures, or in their place."""

import numpy as np

from landcover.assessment.metrics import Assessment
from landcover.assessment.tally import OverlayReader, Tally
from landcover.errors import counted, listing
from landcover.support.unfamiliar import describe_unfamiliar
from landcover.support.units import LEAST_UNITS


def why_no_headline(assessment: Assessment) -> str | None:
    units = assessment.units
    if assessment.is_sample:
        return None if assessment.uncertainty.sample else assessment.uncertainty.explanation
    if not units.too_few:
        return None
    return units.shortfall(
        f"Add {LEAST_UNITS - units.number} or more reference {units.places} that the model did not train on, "
        "or draw points with `landcover sample`."
    )


def report_notes(assessment: Assessment, overlays: OverlayReader, knows_training: bool, is_run: bool) -> list[str]:
    tally, sample = assessment.tally, assessment.uncertainty.sample
    notes = list(sample.warnings) if sample else []
    if not knows_training:
        notes.append(
            "The map's training ground is unknown, since it has no record of it. If any of this reference was used "
            "to make the map, these figures flatter it."
        )
    notes += _training_notes(tally, overlays, is_run)
    if corrected := sum(int(mask.sum()) for _, _, mask in overlays.corrections.masks()):
        notes.append(
            f"confusion.gpkg carries the corrections so far ({counted(corrected, 'pixel')}) into the next round."
        )
    if tally.unmapped_pixels:
        notes.append(f"{tally.unmapped_pixels:,} reference pixels are left out because the map is nodata there.")
    if (share := overlays.class_map.unfamiliar_share) is not None:
        notes.append(describe_unfamiliar(share))
    return notes + _class_notes(assessment, overlays, is_run)


def _training_notes(tally: Tally, overlays: OverlayReader, is_run: bool) -> list[str]:
    scored, trained = int(tally.counts.sum()), tally.trained_pixels
    if not trained or is_run:
        return []
    if overlays.is_sample:
        return [
            f"{trained:,} points lie on ground that the model trained on. They are kept: "
            "dropping them would bias the areas."
        ]
    if overlays.include_training:
        return [f"{trained:,} of the {scored:,} scored pixels were training labels, so these figures flatter the map."]
    share = trained / (trained + scored)
    return [f"{trained:,} reference pixels ({share:.0%}) are left out because the model trained on them."]


def _class_notes(assessment: Assessment, overlays: OverlayReader, is_run: bool) -> list[str]:
    tally, units = assessment.tally, assessment.units
    names = np.array(overlays.reference.legend.names)
    in_reference, in_map = tally.counts.any(axis=1), tally.mapped_pixels > 0
    untrained = np.isin(names, overlays.class_map.untrained)
    scarce = np.array([units.by_class.get(name, 0) < LEAST_UNITS for name in names]) & (not units.too_few)
    findings = {
        "No training pixels, so never predicted": untrained,
        "In the reference but nowhere in the map": in_reference & ~in_map & ~untrained,
        f"Could not be {'validated' if is_run else 'scored'}, for lack of reference pixels": ~in_reference & ~untrained,
        f"Found in fewer than {LEAST_UNITS} {units.kind}s, so their own figures are rough": in_reference & scarce,
    }
    return [f"{finding}: {listing(names[which])}." for finding, which in findings.items() if which.any()]
