"""The result dataset and the folder that holds it."""
