"""One module per file format.

Each has `read(path, options)`, which gives a `Table` or a `Matrix`. Those that can stream also have
`parts`, picklable callables that each yield tables of bounded size, and `size_bytes`.
"""
