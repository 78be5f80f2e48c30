"""Whether built packages load beside a PyTorch."""
