"""From raw files to rows on one grid."""
