"""Neural networks, as plain torch modules. Only `catalog` can be imported without PyTorch."""
