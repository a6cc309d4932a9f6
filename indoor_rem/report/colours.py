"""The colours that the report and RViz share."""

SILENT_COLOUR = "#d55e00"
THRESHOLD_COLOUR = "#ff8a5c"
INCIDENT_COLOURS = {"outage": "#c4001d", "sticky": "#8e3fb0", "slow": "#9a6400"}
ROAM_COLOUR = "#39424e"
PROPOSAL_COLOUR = "#00707a"
PREDICTED_THRESHOLD_COLOUR = "#2fd9ee"
WALL_COLOUR = "#15181c"
UNKNOWN_COLOUR = "#e3e6ea"
