"""What one command does beyond its options, kept apart so that --help stays quick."""
