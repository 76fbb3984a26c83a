"""Trained networks put to use: acting, evaluation on any task, and exports."""
