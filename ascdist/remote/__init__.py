"""Beyond one machine. Dask starts processes and carries code; our own sockets carry only msgpack, under CURVE."""
