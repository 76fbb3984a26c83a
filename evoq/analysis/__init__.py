"""What saved critics became: maps, correlations, clusters and statistics, in NumPy and SciPy."""
