"""R's formula syntax: text is parsed and interpreted, never run as code."""
