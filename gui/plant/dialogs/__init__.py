"""The dialogs that set up a running sensor."""
