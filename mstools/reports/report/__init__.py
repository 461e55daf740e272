"""The page that ms-eval --report writes."""
