"""The page in the browser that shows and steers the bridge."""
