"""Localizers, one a file, behind one interface."""
