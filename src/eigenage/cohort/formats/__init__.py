"""The forms that a cohort comes in: a subject table, BIDS and UK Biobank."""
