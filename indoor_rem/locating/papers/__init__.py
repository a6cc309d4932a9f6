"""The three published methods, and the frame that makes a batch regressor a localizer."""
