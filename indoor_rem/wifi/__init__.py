"""Scans from a radio."""
