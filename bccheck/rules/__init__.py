"""Every rule: on a change of schemas, on one side alone, and on the uses left behind."""
