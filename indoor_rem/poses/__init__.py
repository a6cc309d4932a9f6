"""Transform history, pairing by timestamp and re-anchoring."""
