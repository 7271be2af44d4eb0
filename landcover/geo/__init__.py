"""From files to scenes and labels on one grid, and from arrays back to files. No torch."""
