"""From a T1 to its tissues: stripping, standardising and segmenting."""
