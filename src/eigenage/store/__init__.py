"""Files on disk: atomic writes, digests, the keyed store, receipts and logs."""
