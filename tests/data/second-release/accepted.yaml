version: 1
allow:
  - op: acme::fold
    reason: renamed
    old: acme::fold(Tensor x, int step) -> Tensor
    new: acme::fold(Tensor x, int stride) -> Tensor
  - op: acme::inferred
    reason: use fold
    after: 2027-06-01
  - op: acme::fold
    reason: next
    rule: call-mismatch
  - op: acme::scratch*
    reason: experimental
    keep: true
