"""Versions, evidence, signatures and the event log. The only importer of MLflow."""
