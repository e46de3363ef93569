"""Register-level vector code on architecture 3510."""
