"""Holding prompts to a limit."""

from collections.abc import Callable


def fitted[Packed](
    pack: Callable[[int], Packed], room: int, excess: Callable[[Packed], int]
) -> Packed:
    """Pack into some room, and into less while the result is over its limit.

    Packing adds up the tokens of lines, which a count of the whole prompt can exceed.
    """
    while (over := excess(packed := pack(room))) > 0 and room > 0:
        room -= min(over, room // 4 + 1)  # lines that are dropped take their share of it along
    return packed
