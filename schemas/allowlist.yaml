# The allowlist of `make demo`. It accepts some of the breaks from 2.13 to 2.14.
version: 1
allow:
  - op: aten::_cdist_backward
    rule: argument-renamed
    reason: a private backward function, which autograd calls by position
  - op: aten::qr
    reason: replaced by linalg_qr
