version: 1
allow:
  - op: acme::scan
    reason: 'clearer: déjà vu'
    until: 2999-01-01
    old: acme::scan(Tensor x, int step=1) -> Tensor
    new: acme::scan(Tensor x, int stride=1) -> Tensor
  - op: acme::gone
    reason: unused
    rule: operator-removed
    old: acme::gone(Tensor x) -> Tensor
  - op: acme::gone
    reason: unused
    rule: forward-incompatible
    old: acme::gone(Tensor x) -> Tensor
  - regex: legacy
    reason: no promise
    until: 9999-01-01
    core: true
