"""The signatures that users call, and the checks on their arguments."""
