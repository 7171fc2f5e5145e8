"""Files to rows and back: JSON Lines, tables, configs and safe outputs."""
