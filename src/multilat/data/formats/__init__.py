"""One module per file format.

Each has `read(path, options)`, which gives a `Table` or a `Matrix`. Those that can stream also have
`parts(path, options)`: picklable callables, each yielding tables of bounded size.
"""
