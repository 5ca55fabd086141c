"""The screen of pairs and triples, its counting on each processor, and exact fits of tables."""
