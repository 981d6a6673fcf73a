"""Word, PowerPoint and Excel files, old and new, and their OpenDocument kin."""
