version: 1
sources: [csrc]
exclude: ["*/generated"]
profile: standard
forward: warn
rules:
  defaulted-argument-added: error
allowlist: accepted.yaml
macros:
  TORCH_EXTENSION_NAME: acme
  csrc/rocm: {TORCH_EXTENSION_NAME: acme_rocm}
wrappers:
  - {name: register_op, namespace: acme, named_by: string, mutates: writes, fake: fake_impl}
ignore: ["_*"]
internal: ["acme::private_*"]
fail_on_unknown: false
released: schemas.txt
