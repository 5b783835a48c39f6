"""Makes the man pages, the shell completions and the parameter reference. README.md says from what."""
