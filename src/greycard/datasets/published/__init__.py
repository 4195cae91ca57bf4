"""The public colour constancy data sets, in the layouts in which they are downloaded."""
