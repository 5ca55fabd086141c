"""The command line: a verb and Hydra overrides become typed settings and one library call."""
