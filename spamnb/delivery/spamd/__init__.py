"""A server for SpamAssassin's clients."""
