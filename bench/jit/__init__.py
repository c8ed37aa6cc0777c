"""The `prange` examples, beside the same loops under numba's own `parallel=True`."""
