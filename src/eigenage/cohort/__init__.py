"""Who is in a study, and how they are dealt into folds and batches."""
