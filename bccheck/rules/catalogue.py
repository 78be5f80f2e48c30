"""Every rule, for whatever must know them all. A usual run imports only those that it applies."""

import bccheck.rules.changes
import bccheck.rules.linting  # noqa: F401
from bccheck.rules import registry

# Which package was imported first must not show in the manual.
RULES = {
    rule.id: rule for rule in sorted(registry.RULES.values(), key=lambda rule: rule.scope.value)
}
