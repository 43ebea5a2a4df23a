"""What the figures, pages and printed text of every command share."""
