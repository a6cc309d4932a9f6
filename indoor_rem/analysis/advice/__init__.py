"""What to change so that a site meets its requirements."""
