"""The host: one more lane, which allocates, copies, launches and synchronises."""
