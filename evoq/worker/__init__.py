"""Carries runs out: it joins a method to a run's folder."""
