"""Graph and Session programs become a `FedModel` with compiled steps.

The passes, in order: `callbacks` converts hooks, `untangling` parts building from driving,
`preparation` renames sessions, and `ownership` gives each graph a model and marks the code that
builds it. `drivers`, `graph_names` and `lookups` then replace what ran and named the graph. After
the API pass, `lifting` moves the marked code and the steps into a class.
"""
