"""Brain age from T1 MRI, through 2D projections of grey matter."""
