"""What each screen shows, computed from the runs without touching a widget."""
