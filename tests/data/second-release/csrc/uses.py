import torch


@torch.library.register_fake("acme::fold")
def fold_fake(x):
    return torch.empty_like(x)


def run(x):
    return torch.ops.acme.fold(x, 1, 2), torch.ops.aten.qr(x)
