"""The operator schemas of PyTorch's releases, which are PyTorch's own: see NOTICE."""
