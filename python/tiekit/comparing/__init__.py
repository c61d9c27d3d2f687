"""Several fits side by side: tables, and rankings by likelihood."""
