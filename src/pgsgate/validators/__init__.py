"""Weight checks, liftover and allele harmonization."""
