"""What the Snakefile sees: the jobs, which are stale, and what they ask for.

Every cluster job loads this package, so it opens no image and imports neither NumPy nor torch.
"""
