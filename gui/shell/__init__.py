"""The main window, its menus and its bar of views."""
