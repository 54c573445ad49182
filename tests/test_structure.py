import graphlib

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """grimp also counts the imports in functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("pytest_llmeval", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    order = list(graphlib.TopologicalSorter(imports).static_order())  # a CycleError names the circle

    assert order.index("pytest_llmeval.plugin.state") < order.index("pytest_llmeval.plugin.execution.worker")
