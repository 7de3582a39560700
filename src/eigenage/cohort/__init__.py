"""Who is in a study: tables, BIDS and UK Biobank; the splits; and the batches."""
