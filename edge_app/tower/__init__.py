"""The service that runs all day beside the endoscopy tower."""
