# A Dask cluster.
name: dask
address: null  # of a scheduler; null starts a local cluster
