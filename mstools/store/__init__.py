"""Matrix and bundle files, pipes and atomic writes."""
