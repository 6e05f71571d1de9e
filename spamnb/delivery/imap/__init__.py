"""Learning from an IMAP account, and moving its new spam."""
