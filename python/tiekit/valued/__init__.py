"""A fitted model of counts: its predictions and effects."""
