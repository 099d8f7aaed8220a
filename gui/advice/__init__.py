"""The gains, the advised moves and the handles, as a study and a live project both show them."""
