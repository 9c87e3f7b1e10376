"""The commands. `registry.MODULES` lists these files."""
