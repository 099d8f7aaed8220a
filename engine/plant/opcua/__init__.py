"""OPC UA on asyncua, which is slow to load: import these modules only when they are needed."""

import logging

# asyncua logs a traceback for each lost connection. We say what happened in our own words.
logging.getLogger("asyncua").addHandler(logging.NullHandler())
