"""From bytes to what a reader sees: headers and visible text, and a message's identity."""
