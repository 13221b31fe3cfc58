"""R's generic functions. Each calls the method of its name, whose help gives the arguments."""
