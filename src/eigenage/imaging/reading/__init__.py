"""From a file's bytes to a volume in RAS order, and back."""
