from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count. A `CycleError` names the circle."""
    graph = grimp.build_graph("evoq", "tui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "evoq.store.policies" in imports["evoq.store.run"]
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
