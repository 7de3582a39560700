"""From single scans to one cohort: who is left out, and the arrays that trainings read."""
