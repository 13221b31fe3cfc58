"""What every fitted model is, and the protocols that the tools above rely on."""
