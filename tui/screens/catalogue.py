"""The screens, in the order of their number keys. Each loads when it is first opened."""

PAGES = {
    "Runs": "tui.screens.runs:Runs",
    "New run": "tui.screens.new_run:NewRun",
    "Compare": "tui.screens.compare:Compare",
    "Maps": "tui.screens.maps:Maps",
    "Analysis": "tui.screens.analysis:Analysis",
    "NEAT": "tui.screens.neat:Neat",
}
