"""From a cohort to a fitted model."""
