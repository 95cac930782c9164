"""A script imports this first, to get the same sets, listings and random numbers on all workers.

Outside a cluster it does nothing. A worker starts again with PYTHONHASHSEED=0, lists each folder in
the chief's order, and seeds every generator that is given no seed as the others do.
"""

from ._core import alike

alike.begin(names_cluster_later=False)
