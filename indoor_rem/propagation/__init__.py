"""How signal falls with distance and through a building, learned from the site's own survey."""
