"""No module is part of an import circle, counting imports in functions and those for type checkers."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_read_in_some_order():
    graph = grimp.build_graph("tropism", "tropism_boards", "tropism_host", "tropism_sim", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, which lists the circle
    assert order.index("tropism.arbiter") < order.index("tropism.runtime")
