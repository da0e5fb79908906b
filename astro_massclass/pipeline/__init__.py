"""Table, frame, file or galaxy in; classified table out."""
