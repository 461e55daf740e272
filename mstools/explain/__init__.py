"""Which positions drive a model, and how steadily."""
