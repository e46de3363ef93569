"""Chips, pipes and legality as tables; routing and dispatch as pure rules. H and R numbers cite docs/hardware.md."""
