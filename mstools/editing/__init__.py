"""Changes to finished matrices: annotating and filtering rows, joining, exporting."""
