"""From a cohort and its scores to evidence."""
