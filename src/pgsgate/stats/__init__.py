"""Arrays in, estimates with intervals out."""
