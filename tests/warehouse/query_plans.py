"""Inspection of the JSON output of EXPLAIN ANALYZE."""


def count_operator_rows(node, operator_type):
    """Return the total output rows of the operators under `node` whose type contains `operator_type`."""
    is_match = operator_type in str(node.get("type", node.get("operator_type")))
    row_count = node.get("intermediate_rows", node.get("operator_cardinality", 0)) if is_match else 0
    children = node.get("children", node.get("operator", []))
    return row_count + sum(count_operator_rows(child, operator_type) for child in children)
