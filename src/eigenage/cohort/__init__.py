"""Who is in a study: the subject table, the splits and the batches."""
