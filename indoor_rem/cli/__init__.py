"""The indoor-rem command, one file a subcommand."""
