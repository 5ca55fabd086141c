"""A result in words and pictures: its summary, its methods paragraph, its plots and its page."""
