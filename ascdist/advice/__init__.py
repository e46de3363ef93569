"""Changes to the source, tried on the record: checked fixes and needless sync."""
