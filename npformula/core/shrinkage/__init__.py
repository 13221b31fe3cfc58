"""The elastic net: exact solutions along a path of penalties."""
