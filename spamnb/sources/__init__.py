"""Files, mailboxes, mail stores and labelled collections, as streams of messages."""
