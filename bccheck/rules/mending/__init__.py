"""The edits that mend what the rules of `linting` find."""
