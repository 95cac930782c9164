"""`same_data`, for a script that names its cluster itself, and so cannot tell yet if it has one.

Until the strategy is made, unseeded generators give the same numbers in every run.
"""

from ._core import alike

alike.begin(names_cluster_later=True)
