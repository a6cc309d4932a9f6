"""Survey files, tables, bags and floor plans on disk."""
