"""Backends score marker sets. `choice` picks and builds one."""
