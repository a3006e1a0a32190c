"""What the Label page shows and does, without Qt."""
