"""One quality, estimated in time order: tags, lab results, models, blend, band and status."""
