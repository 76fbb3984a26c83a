"""Studies: many runs from one spec, carried through to a report with verdicts."""
