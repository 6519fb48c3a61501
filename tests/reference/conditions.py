"""An object with conditions is the union of the plain objects that satisfy them."""

from functools import cache

from maskwright.ir import nodes


class Way(nodes.Object):
    present = ()
    """Keys that must come. Unlike the required ones, they do not hold later keys back."""


def multiplied_out(program_nodes):
    """The nodes, with each such object made a choice among new ones."""
    table = [*program_nodes, nodes.NO_TEXT]
    nothing = len(table) - 1
    for symbol, node in enumerate(program_nodes):
        if isinstance(node, nodes.Object) and node.conditions:
            plain = [_plain(node, dict(way), nothing) for way in _ways(node.conditions)]
            table[symbol] = nodes.Choice(range(len(table), len(table) + len(plain)))
            table += plain
    return table


def _ways(gates):
    """Each gives every key a value, or None if it is absent."""

    @cache
    def ways(at):
        operation, first, second = gates[at]
        if operation == nodes.BOTH:
            return {one | other for one in ways(first) for other in ways(second)}
        if operation == nodes.EITHER:
            return ways(first) | ways(second)
        return {frozenset([(first, second if operation == nodes.HAS else None)])}

    return ways(len(gates) - 1)


def _plain(node, values, nothing):
    symbols = [nothing if values[key] is None else values[key] for key in sorted(values)]
    way = Way(*node._replace(values=symbols, conditions=()))
    way.present = [key for key, value in values.items() if value is not None]
    return way
