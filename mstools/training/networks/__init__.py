"""The one training loop of all networks."""
