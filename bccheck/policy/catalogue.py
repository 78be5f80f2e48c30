"""Every rule, for whatever must know them all. A usual run imports only those that it applies."""

import bccheck.compare.rules
import bccheck.linting  # noqa: F401
from bccheck import rules

# Which package was imported first must not show in the manual.
RULES = {rule.id: rule for rule in sorted(rules.RULES.values(), key=lambda rule: rule.scope.value)}
