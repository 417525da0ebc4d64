"""The parts that need no daemon: NumPy's types, containers, arguments and layouts.

This file has the package's type aliases.
"""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

HostArray: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Integer: TypeAlias = "int | np.integer[Any]"
Shape: TypeAlias = tuple[int, ...]

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike as DTypeLike

    class SupportsDLPack(Protocol):
        @property
        def __dlpack__(self) -> Any: ...

    ArrayLike: TypeAlias = np.typing.ArrayLike | SupportsDLPack
else:
    # Importing numpy.typing would slow the import of vkmill.
    ArrayLike = DTypeLike = Any
