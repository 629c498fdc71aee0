"""From a score to one person's risk."""
