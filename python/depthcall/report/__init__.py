"""Shows a run: `views` prepares the data once, `page` draws it in a browser, and `figures` in matplotlib."""
