"""Methods that several models share, by subject. Each is a plain call to a tool in the layers below."""
