"""Tables of people: their cells, ids, status and sex, and how they are joined."""
