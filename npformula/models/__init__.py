"""The models, a module for each: its function, its fit and its summary."""
