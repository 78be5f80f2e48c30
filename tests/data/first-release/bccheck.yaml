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
wrappers:
  - name: register_op
    namespace: acme
ignore: ["_*"]
fail_on_unknown: false
