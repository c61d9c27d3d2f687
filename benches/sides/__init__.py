"""The programs that do the jobs. Each runs as a script, under its own interpreter."""
