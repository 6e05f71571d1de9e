"""Acting on mail where it arrives: in a pipe, behind spamc, or in an IMAP account."""
