"""Cohorts and models whose truth is known."""
