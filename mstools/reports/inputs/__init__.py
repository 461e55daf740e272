"""What ms-plot was given and asked, read for its figures. Nothing here draws."""
