"""Weights times genotypes."""
